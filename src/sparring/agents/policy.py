"""The policy: all that is needed to play one role. Critics belong to the learner."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sparring.agents.normaliser import Normaliser
from sparring.agents.records import Observation
from sparring.core.spaces import ActionSpace, Role
from sparring.nets.config import NetworkConfig
from sparring.nets.distributions import Distribution
from sparring.nets.layers import Dense
from sparring.nets.trunk import Inputs, Trunk

Memory = Float[Array, "rows memory"]
Legal = Bool[Array, "rows choices"]


class Actor(eqx.Module):
    """The part of a policy that gradients train."""

    trunk: Trunk
    head: Dense
    log_std: Float[Array, " size"]
    space: ActionSpace = eqx.field(static=True)

    def __init__(self, role: Role, network: NetworkConfig, key: PRNGKeyArray) -> None:
        trunk_key, head_key = jax.random.split(key)
        size = len(role.action.bounds)
        self.trunk = Trunk(role.observation, network, trunk_key)
        # A small gain starts the policy close to uniform.
        self.head = Dense(network.hidden[-1], role.action.choices + size, head_key, gain=0.01)
        self.log_std = jnp.zeros(size)
        self.space = role.action

    def __call__(
        self, memory: Memory, inputs: Inputs, legal: Legal
    ) -> tuple[Memory, Distribution, Float[Array, "rows features"]]:
        features = self.trunk(inputs)
        distribution = Distribution.masked(self.space, self.head(features), self.log_std, legal)
        return memory, distribution, features


class Policy(eqx.Module):
    normaliser: Normaliser
    actor: Actor

    @classmethod
    def fresh(cls, role: Role, network: NetworkConfig, key: PRNGKeyArray) -> "Policy":
        return cls(Normaliser.empty(role.observation), Actor(role, network, key))

    @property
    def memory_size(self) -> int:
        """The length of the one flat vector that a seat carries between its moves."""
        return 0

    def __call__(
        self, memory: Memory, obs: Observation, legal: Legal
    ) -> tuple[Memory, Distribution]:
        memory, distribution, _ = self.actor(memory, self.normaliser(obs), legal)
        return memory, distribution


Policies = dict[str, Policy]  # by role name
