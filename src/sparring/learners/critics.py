"""The critic of an on-policy learner, and how it turns rewards into credit."""

from typing import Any, NamedTuple, Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.agents.normaliser import Moments
from sparring.agents.policy import Actor, Features, Memory
from sparring.agents.records import Decisions, Trajectory
from sparring.core.spaces import Role
from sparring.learners.returns import Values, advantages
from sparring.nets.config import NetworkConfig
from sparring.nets.layers import Dense
from sparring.nets.memory import CELLS, Cell
from sparring.nets.trunk import Inputs, Trunk


class Critic(eqx.Module):
    """A seat's features, and a head that gives values in units of the returns' spread."""

    trunk: Trunk | None  # None: read the actor's features
    cell: Cell | None  # its state follows the actor's in a seat's memory
    head: Any

    def __init__(self, role: Role, network: NetworkConfig, head: Any, key: PRNGKeyArray) -> None:
        self.trunk = None if network.shared else Trunk(role.observation, network, key)
        cell = None if network.shared else CELLS.get(network.memory)
        self.cell = cell(network.hidden[-1], jax.random.fold_in(key, 2**16)) if cell else None
        self.head = head


class Networks(NamedTuple):
    """Each method gives the actor's features, then the critic's."""

    actor: Actor
    critic: Critic

    def see(self, inputs: Inputs) -> tuple[Features, Features]:
        features = self.actor.trunk(inputs)
        return features, self.critic.trunk(inputs) if self.critic.trunk else features

    def recall(
        self, memory: Memory, seen: tuple[Features, Features]
    ) -> tuple[Memory, tuple[Features, Features]]:
        memory, features = self.actor.recall(memory, seen[0])
        if self.critic.cell is None:
            return memory, (features, seen[1] if self.critic.trunk else features)
        actors, own = jnp.split(memory, 2, -1)
        own, recalled = self.critic.cell(own, seen[1])
        return jnp.concatenate([actors, own], -1), (features, seen[1] + recalled)


class Credited(NamedTuple):
    advantage: Values
    target: Values  # in the rewards' units
    known: Bool[Array, "time envs movers"]


class Credit(Protocol):
    """All that PPO and POCA differ in. `returns` turns the head's units into the rewards'."""

    @property
    def needs_whole_steps(self) -> bool:
        """Whether a minibatch must hold all the movers of a step, side by side."""

    def head(self, width: int, signals: int, key: PRNGKeyArray) -> Any: ...

    def extras(self, head: Any, returns: Moments, features: Features) -> Array:
        """What to keep of each row while playing."""

    def values(
        self, head: Any, returns: Moments, extras: Array, seat: Int[Array, "*batch movers"]
    ) -> Float[Array, "*batch movers signals"]: ...

    def assign(
        self,
        head: Any,
        returns: Moments,
        trajectory: Trajectory,
        final_values: Values | None,
        discount: Float[Array, " signals"],
        gae_lambda: Float[Array, ""],
    ) -> Credited: ...

    def estimates(
        self, head: Any, features: Features, played: Decisions
    ) -> Float[Array, "*estimates rows signals"]:
        """Everything that is fitted to the targets."""


class SeatCredit(NamedTuple):
    """Each seat has its own value, and answers for its own rewards."""

    needs_whole_steps: bool = False

    def head(self, width: int, signals: int, key: PRNGKeyArray) -> Dense:
        return Dense(width, signals, key, gain=0.1)

    def extras(self, head: Dense, returns: Moments, features: Features) -> Array:
        """The values, which cost nothing here when the trunk is shared."""
        return head(features) * returns.deviation + returns.mean

    def values(self, head: Dense, returns: Moments, extras: Array, seat: Array) -> Array:
        return extras

    def assign(
        self,
        head: Dense,
        returns: Moments,
        trajectory: Trajectory,
        final_values: Values | None,
        discount: Array,
        gae_lambda: Array,
    ) -> Credited:
        values = trajectory.decisions.extras
        advantage, known = advantages(trajectory, values, final_values, discount, gae_lambda)
        return Credited(advantage, advantage + values, known)

    def estimates(self, head: Dense, features: Features, played: Decisions) -> Array:
        return head(features)
