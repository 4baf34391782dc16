"""A policy network, sampled at a temperature."""

import dataclasses
from itertools import accumulate, pairwise
from typing import ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from sparring.agents.policy import Legal, Memory, Policies
from sparring.agents.tempering import tempered
from sparring.agents.weights import Arrays, PolicySpec, from_arrays, to_arrays
from sparring.nets.distributions import Action, Distribution, Noise, draw_noise
from sparring.players.contract import Player, Probabilities, View

_LOWEST_LOG_PROB = -1e12
_NEARLY_GREEDY = 1e-3


class NetworkPlayer(Player):
    has_probabilities: ClassVar[bool] = True

    policy_spec: PolicySpec = eqx.field(static=True)
    policies: Policies
    temperature: ArrayLike  # 0 plays the likeliest move

    @classmethod
    def of(cls, policy_spec: PolicySpec, weights: Arrays, temperature: float = 1.0) -> Self:
        """Without the value, so that snapshots with and without one share a compiled program."""
        return cls(policy_spec, from_arrays(policy_spec.template, weights), np.float32(temperature))

    @property
    def weights(self) -> Arrays:
        return to_arrays(self.policies)

    @property
    def tempered_weights(self) -> Arrays:
        """Weights that play as it does when they are sampled, as a league's opponents are."""
        temperature = np.asarray(self.temperature).item() or _NEARLY_GREEDY
        return tempered(self.policy_spec, self.weights, temperature)

    @property
    def deterministic(self) -> bool:
        return bool(self.temperature == 0)

    def at_temperature(self, temperature: ArrayLike) -> Self:
        return dataclasses.replace(self, temperature=jnp.asarray(temperature, jnp.float32))

    def snapshot(self) -> tuple[PolicySpec, Arrays]:
        return self.policy_spec, self.weights

    def start(self, rows: int) -> Memory:
        return jnp.zeros((rows, max(policy.memory_size for policy in self.policies.values())))

    def choose(
        self, memory: Memory, view: View, key: PRNGKeyArray
    ) -> tuple[Memory, Action, Probabilities]:
        memory, distribution = self.policies[view.role.name](memory, view.obs, view.legal)
        return memory, *self.sample(distribution, view, key)

    def sample(
        self, distribution: Distribution, view: View, key: PRNGKeyArray
    ) -> tuple[Action, Probabilities]:
        space = view.role.action
        noise = draw_noise(space.branches, len(space.bounds), view.seat.shape, key)
        action = sample_action(distribution, view.legal, noise, jnp.asarray(self.temperature))
        # Greedy play reports the network's own probabilities, which say more than a one-hot.
        scale = jnp.where(self.temperature == 0, 1, self.temperature)
        return action, probabilities(distribution, scale)


def sample_action(
    distribution: Distribution, legal: Legal, noise: Noise, temperature: float | Array = 1.0
) -> Action:
    """Legal even if the network has diverged to NaN. Training samples its moves with this too."""
    edges = pairwise(accumulate((each.shape[-1] for each in distribution.log_probs), initial=0))
    log_probs = tuple(
        jnp.where(legal[..., start:stop], jnp.maximum(branch, _LOWEST_LOG_PROB), -jnp.inf)
        for branch, (start, stop) in zip(distribution.log_probs, edges, strict=True)
    )
    return dataclasses.replace(distribution, log_probs=log_probs).choose(noise, temperature)


def probabilities(distribution: Distribution, temperature: float | Array = 1.0) -> Probabilities:
    branches = [jax.nn.softmax(branch / temperature) for branch in distribution.log_probs]
    return jnp.concatenate(branches, -1) if branches else distribution.mean[..., :0]
