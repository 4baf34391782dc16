"""The learner interface. One instance trains one role."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

from jaxtyping import Array, Float, PRNGKeyArray

from sparring.agents.normaliser import Axes
from sparring.agents.policy import Legal, Memory, Policy
from sparring.agents.records import Observation, Trajectory
from sparring.agents.value import Value
from sparring.core.spaces import EnvSpec, Role
from sparring.learners.settings import LearnerConfig
from sparring.nets.config import NetworkConfig
from sparring.nets.distributions import Distribution

Hyper = dict[str, Float[Array, ""]]
Metrics = dict[str, Float[Array, ""]]


class Setup(NamedTuple):
    """What Sparring builds a learner from."""

    config: Any
    """The `learner` section of the config, as an instance of the learner's `Config`."""
    network: NetworkConfig
    """The `network` section."""
    spec: EnvSpec
    """The game's seats and spaces."""
    role: Role
    """The role that this learner trains."""
    envs: int
    """The number of games on one device."""
    rollout_length: int
    """The steps of each game in one rollout."""
    axes: Axes = ()
    """The axes to give `jax.lax.psum`, to sum over the devices that share a member's games."""
    functions: Mapping[str, Callable[..., Any]] = {}
    """The functions that the config names, such as MBPO's `reward_function`."""


class Learner(ABC):
    """The base class of every learner. Its methods are pure JAX functions of a tree of arrays.

    That tree, the state, is what a checkpoint stores. An instance has the attributes `setup` and
    `config`, and trains one role of one member.
    """

    Config: ClassVar[type[LearnerConfig]] = LearnerConfig
    """The keys under `learner`, as a Pydantic model. Subclass it to add your own.

    Float settings reach `update` as data, in `hyper`, so a population can evolve them.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup, self.config = setup, setup.config

    @abstractmethod
    def init(self, policy: Policy, key: PRNGKeyArray) -> Any:
        """Return the initial state, given the initial policy."""

    @abstractmethod
    def policy(self, state: Any) -> Policy:
        """Return the policy for snapshots. The state may have a first axis of members."""

    def act(
        self, state: Any, memory: Memory, obs: Observation, legal: Legal
    ) -> tuple[Memory, Distribution, Any]:
        """Return the next memory, the distribution to explore with, and extras for each row.

        The trajectory keeps the extras. By default, this plays `policy` and has none.
        """
        return *self.policy(state)(memory, obs, legal), None

    @abstractmethod
    def update(
        self, state: Any, trajectory: Trajectory, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[Any, Metrics]:
        """Learn from one device's rollout, and return the new state and a dict of scalar metrics.

        `hyper` has the float settings, and `progress`, the fraction of the budget that is spent.
        Sum gradients over `setup.axes`. Sparring sums the metrics over them, and takes one that
        is not finite to mean that the member has diverged.
        """

    def inherit(self, state: Any, parent: Any) -> Any:
        """Return the state of a member that evolution replaces. By default, it is the parent's."""
        return parent

    def with_value(self, state: Any, value: Value) -> Any:
        """Start the critic from that of `init_from`. By default, the state is unchanged."""
        return state
