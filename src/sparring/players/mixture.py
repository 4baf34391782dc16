"""Several networks, one of which is drawn for each seat of each game."""

import dataclasses
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from sparring.agents.mixture import is_mixture, unmixed
from sparring.agents.policy import Memory
from sparring.agents.weights import SHARES, Arrays, PolicySpec
from sparring.nets.distributions import Action
from sparring.players.contract import Player, Probabilities, View
from sparring.players.network import NetworkPlayer
from sparring.pool.grouped import apply_by_slot


def player_of(policy_spec: PolicySpec, weights: Arrays, temperature: float = 1.0) -> Player:
    """A network, or a mixture if that is what `weights` hold."""
    networks = NetworkPlayer.of(policy_spec, weights, temperature)
    return MixturePlayer(networks, weights[SHARES]) if is_mixture(weights) else networks


class MixturePlayer(Player):
    """Its memory is the drawn network's, and then that network's number from 1 (0 until drawn).

    The probabilities that it gives are those of the drawn network.
    """

    has_probabilities: ClassVar[bool] = True

    networks: NetworkPlayer  # whose weights are stacked
    shares: Float[ArrayLike, " networks"]

    @property
    def components(self) -> list[tuple[float, NetworkPlayer]]:
        policy_spec, weights = self.snapshot()
        temperature = np.asarray(self.networks.temperature).item()
        return [
            (share, NetworkPlayer.of(policy_spec, each, temperature))
            for share, each in unmixed(weights)
        ]

    def at_temperature(self, temperature: ArrayLike) -> Self:
        return dataclasses.replace(self, networks=self.networks.at_temperature(temperature))

    def snapshot(self) -> tuple[PolicySpec, Arrays]:
        return self.networks.policy_spec, self.networks.weights | {SHARES: np.asarray(self.shares)}

    def start(self, rows: int) -> Memory:
        return jnp.pad(self.networks.start(rows), [(0, 0), (0, 1)])

    def choose(
        self, memory: Memory, view: View, key: PRNGKeyArray
    ) -> tuple[Memory, Action, Probabilities]:
        draw_key, move_key = jax.random.split(key)
        fresh = jax.random.categorical(draw_key, jnp.log(self.shares), shape=view.seat.shape)
        drawn: Array = jnp.where(memory[:, -1] > 0, memory[:, -1].astype(int) - 1, fresh)
        own, distribution = apply_by_slot(
            lambda policy, rows: policy(*rows),
            self.networks.policies[view.role.name],
            drawn,
            (memory[:, :-1], view.obs, view.legal),
        )
        memory = jnp.column_stack([own, (drawn + 1).astype(own.dtype)])
        return memory, *self.networks.sample(distribution, view, move_key)
