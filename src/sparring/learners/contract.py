"""What the loop needs from a learner. One instance trains one role."""

from typing import Any, Protocol

from jaxtyping import Array, Float, PRNGKeyArray

from sparring.agents.policy import Legal, Memory, Policy
from sparring.agents.records import Observation, Trajectory
from sparring.nets.distributions import Distribution

# Every float setting of the learner, and "progress": the share of the budget that is spent.
Hyper = dict[str, Float[Array, ""]]
Metrics = dict[str, Float[Array, ""]]  # this device's share; the loop sums them once a round


class Learner(Protocol):
    def init(self, policy: Policy, key: PRNGKeyArray) -> Any:
        """The training state around a starting policy."""

    def policy(self, state: Any) -> Policy: ...

    def act(
        self, state: Any, memory: Memory, obs: Observation, legal: Legal
    ) -> tuple[Memory, Distribution, Any]:
        """How to play while learning, and notes on each row to keep in the trajectory."""

    def update(
        self, state: Any, trajectory: Trajectory, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[Any, Metrics]: ...

    def inherit(self, state: Any, parent: Any) -> Any:
        """The state of a member that copies `parent`."""
