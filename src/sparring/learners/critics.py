"""The critic of an on-policy learner, and how it computes advantages."""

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
from sparring.nets.memory import Cell
from sparring.nets.trunk import AnyTrunk, Inputs, build_trunk


class Critic(eqx.Module):
    """A value network. Its head predicts standardised returns."""

    trunk: AnyTrunk | None  # None if the actor's trunk is shared
    cell: Cell | None  # in a seat's memory vector, its state comes after the actor's
    head: Any

    def __init__(self, role: Role, network: NetworkConfig, head: Any, key: PRNGKeyArray) -> None:
        self.trunk, self.cell, self.head = None, None, head
        if not network.shared:
            memory_key = jax.random.fold_in(key, 2**16)
            self.trunk, self.cell = build_trunk(role.observation, network, key, memory_key)


class Networks(NamedTuple):
    """Runs both networks. Features come in pairs: the actor's, then the critic's."""

    actor: Actor
    critic: Critic

    def encode(self, inputs: Inputs) -> tuple[Features, Features]:
        features = self.actor.trunk(inputs)
        return features, self.critic.trunk(inputs) if self.critic.trunk else self.actor.shared(
            features
        )

    def step_memory(
        self, memory: Memory, seen: tuple[Features, Features]
    ) -> tuple[Memory, tuple[Features, Features]]:
        memory, features = self.actor.step_memory(memory, seen[0])
        if self.critic.cell is None:
            return memory, (features, seen[1] if self.critic.trunk else self.actor.shared(features))
        actors, own = jnp.split(memory, 2, -1)
        own, output = self.critic.cell(own, seen[1])
        return jnp.concatenate([actors, own], -1), (features, seen[1] + output)


class AdvantageEstimates(NamedTuple):
    advantage: Values
    target: Values  # not standardised
    known: Bool[Array, "time envs movers"]


class CreditAssignment(Protocol):
    """The part that differs between PPO and POCA. `returns` unstandardises the head's outputs."""

    @property
    def needs_whole_steps(self) -> bool:
        """Whether a minibatch must hold all the movers of a step, side by side."""

    def head(self, width: int, signals: int, key: PRNGKeyArray) -> Any: ...

    def extras(self, head: Any, returns: Moments, features: Features) -> Array:
        """What to store for each row during the rollout."""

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
    ) -> AdvantageEstimates: ...

    def estimates(
        self, head: Any, features: Features, played: Decisions
    ) -> Float[Array, "*estimates rows signals"]:
        """All the predictions that are regressed on the value targets."""


class SeatCredit(NamedTuple):
    """Independent PPO: each seat has its own value, and learns from its own rewards."""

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
    ) -> AdvantageEstimates:
        values = trajectory.decisions.extras
        advantage, known = advantages(trajectory, values, final_values, discount, gae_lambda)
        return AdvantageEstimates(advantage, advantage + values, known)

    def estimates(self, head: Dense, features: Features, played: Decisions) -> Array:
        return head(features)
