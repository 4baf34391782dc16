"""The learner interface. One instance trains one role."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from jaxtyping import Array, Float, PRNGKeyArray

from sparring.agents.normaliser import Axes
from sparring.agents.policy import Legal, Memory, Policy
from sparring.agents.records import Observation, Trajectory
from sparring.core.spaces import EnvSpec, Role
from sparring.nets.config import NetworkConfig
from sparring.nets.distributions import Distribution

# The learner's float settings, plus "progress": the fraction of the step budget used so far.
Hyper = dict[str, Float[Array, ""]]
Metrics = dict[
    str, Float[Array, ""]
]  # partial sums, which the loop adds up over devices once a round


class Setup(NamedTuple):
    """The arguments from which a learner is built."""

    config: Any  # its own section of the config
    network: NetworkConfig
    spec: EnvSpec
    role: Role
    envs: int  # on one device
    rollout_length: int
    axes: Axes = ()
    functions: Mapping[str, Callable[..., Any]] = {}  # the config's `references`, loaded


class Learner(Protocol):
    def init(self, policy: Policy, key: PRNGKeyArray) -> Any:
        """The initial training state, given the initial policy."""

    def policy(self, state: Any) -> Policy:
        """Also called on the states of all members at once, stacked on a first axis."""

    def act(
        self, state: Any, memory: Memory, obs: Observation, legal: Legal
    ) -> tuple[Memory, Distribution, Any]:
        """The behaviour policy, and per-row extras to store in the trajectory."""

    def update(
        self, state: Any, trajectory: Trajectory, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[Any, Metrics]:
        """Learn from one rollout. A metric that is not finite marks the member as diverged."""

    def inherit(self, state: Any, parent: Any) -> Any:
        """The state of a member that copies `parent`."""
