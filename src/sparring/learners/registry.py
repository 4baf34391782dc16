"""Every learner, by `learner.kind`. A new one is its own file, and a line here."""

import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec
from sparring.learners import dqn, mbpo, poca, ppo, sac, svg
from sparring.learners.config import POCAConfig, PPOConfig
from sparring.learners.contract import Learner, Setup
from sparring.learners.settings import LearnerConfig


class Kind(NamedTuple):
    config: type[LearnerConfig]
    make: Callable[[Setup], Learner]


DEFAULT = "ppo"
LEARNERS: dict[str, Kind] = {
    "ppo": Kind(PPOConfig, ppo.PPO),
    "poca": Kind(POCAConfig, poca.make),
    "dqn": Kind(dqn.DQNConfig, dqn.DQN),
    "sac": Kind(sac.SACConfig, sac.SAC),
    "mbpo": Kind(mbpo.MBPOConfig, mbpo.MBPO),
    "svg": Kind(svg.SVGConfig, svg.SVG),
}


def _with_kind(section: Any) -> Any:
    return {"kind": DEFAULT, **section} if isinstance(section, dict) else section


if TYPE_CHECKING:
    AnyLearnerConfig = LearnerConfig
else:
    # The default leads, since the config's reader takes the first where no kind is given.
    _CONFIGS = functools.reduce(operator.or_, (LEARNERS[k].config for k in (DEFAULT, *LEARNERS)))
    AnyLearnerConfig = Annotated[_CONFIGS, Field(discriminator="kind"), BeforeValidator(_with_kind)]


def require_fit(kind: str, spec: EnvSpec, game: str) -> None:
    if reason := LEARNERS[kind].config.incompatibility(spec):
        fitting = [
            name for name, other in LEARNERS.items() if not other.config.incompatibility(spec)
        ]
        raise UsageError(
            f"{kind} cannot train on {game}: {reason}. "
            f"Set learner.kind to one that can: {', '.join(fitting)}."
        )
