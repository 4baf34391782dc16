"""Every learner, by `learner.kind`."""

from collections.abc import Callable

from sparring.learners import ppo
from sparring.learners.contract import Learner, Setup

LEARNERS: dict[str, Callable[[Setup], Learner]] = {"ppo": ppo.make, "poca": ppo.make}
