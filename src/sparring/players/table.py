"""A move for each observation of a small game, such as an exact best response."""

from collections.abc import Sequence
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Int, PRNGKeyArray, UInt32

from sparring.nets.distributions import Action, random_action
from sparring.players.contract import Memory, Player, View


class TablePlayer(Player):
    """For one array of observations and one choice of move. Elsewhere it moves at random."""

    hashes: UInt32[Any, " entries"]  # of each seat and observation, in order
    moves: Int[Any, " entries"]

    @classmethod
    def of(cls, seats: Sequence[int], obs: np.ndarray, moves: Sequence[int]) -> Self:
        hashes, first = np.unique(_hash(np.array(seats), obs), return_index=True)
        return cls(hashes, np.array(moves, np.int32)[first])

    def choose(self, memory: Memory, view: View, key: PRNGKeyArray) -> tuple[Memory, Action, None]:
        wanted, hashes = _hash(view.seat, view.obs["obs"]), jnp.asarray(self.hashes)
        place = jnp.searchsorted(hashes, wanted)
        move = jnp.asarray(self.moves)[place, None]
        is_known = (hashes[place] == wanted)[:, None] & jnp.take_along_axis(view.legal, move, 1)
        action = random_action(view.role.action, view.legal, key)
        return memory, action._replace(discrete=jnp.where(is_known, move, action.discrete)), None


def _hash(seat: Any, obs: Any) -> UInt32[Any, " rows"]:
    """The same for NumPy and JAX arrays."""
    bits = obs.reshape(len(obs), -1).astype("f4").view("u4")
    factors = np.random.default_rng(0).integers(2**32, size=bits.shape[1], dtype="u4")
    return ((bits ^ bits >> 23) * factors).sum(1, dtype="u4") + seat.astype("u4")
