"""The policy: all that is needed to play one role, and to judge its positions."""

from itertools import accumulate, pairwise

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sparring.agents.normaliser import Normaliser
from sparring.agents.records import Observation
from sparring.agents.value import Value
from sparring.core.spaces import ActionSpace, Role
from sparring.nets.config import NetworkConfig
from sparring.nets.distributions import Distribution
from sparring.nets.layers import Dense
from sparring.nets.memory import Cell
from sparring.nets.residual import CellHead, ResidualTrunk
from sparring.nets.symmetry import Block, action_blocks
from sparring.nets.trunk import AnyTrunk, Inputs, build_trunk

Memory = Float[Array, "rows memory"]
Features = Float[Array, "rows features"]
Legal = Bool[Array, "rows choices"]


class Actor(eqx.Module):
    """The part of a policy that gradients train."""

    trunk: AnyTrunk
    cell: Cell | None
    head: Dense
    log_std: Float[Array, " size"] | None  # None where squashed: the head gives it
    space: ActionSpace = eqx.field(static=True)

    def __init__(self, role: Role, network: NetworkConfig, key: PRNGKeyArray) -> None:
        trunk_key, head_key = jax.random.split(key)
        size = len(role.action.bounds)
        memory_key = jax.random.fold_in(key, 2)
        self.trunk, self.cell = build_trunk(
            role.observation, network, trunk_key, memory_key, for_actor=True
        )
        squashed = network.squashed and size > 0
        outputs = (*action_blocks(role), Block(1, 1, size * (1 + squashed)))
        if isinstance(self.trunk, ResidualTrunk) and network.cell_actions:
            self.head = CellHead(self.trunk, outputs, head_key)
        else:  # a small gain starts the policy close to uniform
            symmetries = () if network.is_own else network.symmetries
            inputs = [Block.hidden(self.trunk.width)]
            self.head = Dense.between(inputs, outputs, symmetries, head_key, gain=0.01)
        self.log_std = None if squashed else jnp.zeros(size)
        self.space = role.action

    @property
    def memory_size(self) -> int:
        return self.cell.size if self.cell else 0

    def shared(self, features: Features) -> Features:
        """The `trunk.width` features that other heads may read, without a board's cell outputs."""
        return features[..., : self.trunk.width]

    def step_memory(self, memory: Memory, features: Features) -> tuple[Memory, Features]:
        """One recurrent step. If `memory` is wider than this actor's, the rest is unchanged."""
        if self.cell is None:
            return memory, features
        own, output = self.cell(memory[:, : self.cell.size], self.shared(features))
        output = jnp.pad(output, [(0, 0), (0, features.shape[1] - output.shape[1])])
        return jnp.concatenate([own, memory[:, self.cell.size :]], -1), features + output

    def distribution(self, features: Features, legal: Legal) -> Distribution:
        return Distribution.masked(self.space, self.head(features), self.log_std, legal)

    def __call__(
        self, memory: Memory, inputs: Inputs, legal: Legal
    ) -> tuple[Memory, Distribution, Features]:
        memory, features = self.step_memory(memory, self.trunk(inputs))
        return memory, self.distribution(features, legal), features


class Policy(eqx.Module):
    normaliser: Normaliser
    actor: Actor
    value: Value | None = None  # left out while training, and wherever only moves are needed

    @classmethod
    def fresh(cls, role: Role, network: NetworkConfig, key: PRNGKeyArray) -> "Policy":
        return cls(Normaliser.empty(role.observation), Actor(role, network, key))

    @property
    def memory_size(self) -> int:
        """The length of the one flat vector that a seat carries between its moves."""
        cell = self.value and self.value.cell
        return self.actor.memory_size + (cell.size if cell else 0)

    def __call__(
        self, memory: Memory, obs: Observation, legal: Legal
    ) -> tuple[Memory, Distribution]:
        return self.evaluate(memory, obs, legal)[:2]

    def evaluate(
        self, memory: Memory, obs: Observation, legal: Legal
    ) -> tuple[Memory, Distribution, Float[Array, " rows"] | None]:
        """The next memory, the distribution and the value if there is one, in one pass."""
        inputs, value = self.normaliser(obs), self.value
        memory, distribution, features = self.actor(memory, inputs, legal)
        if value is None:
            return memory, distribution, None
        if value.trunk:
            features = value.trunk(inputs)
        if value.cell:
            own = slice(self.actor.memory_size, self.memory_size)
            state, output = value.cell(memory[:, own], features)
            memory, features = memory.at[:, own].set(state), features + output
        estimate = value.head(self.actor.shared(features))[:, 0]
        if value.per_logit is not None:
            logits = jnp.where(legal, self.actor.head(features), -jnp.inf)
            for start, stop in pairwise(accumulate(self.actor.space.branches, initial=0)):
                best = logits[:, start:stop].max(-1)
                estimate += value.per_logit * jnp.where(best > -jnp.inf, best, 0)
        return memory, distribution, estimate * value.scale + value.shift


Policies = dict[str, Policy]  # by role name
