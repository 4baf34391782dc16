"""Drawing slots in proportion to their mass (Schaul et al. 2016), from a tree of sums."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

_FAN_OUT = 16


class Priorities(NamedTuple):
    levels: tuple[Float[Array, "_nodes children"], ...]  # from the slots up to the root
    highest: Float[Array, ""]

    @classmethod
    def empty(cls, capacity: int) -> "Priorities":
        levels: list[Array] = []
        while capacity > 1 or not levels:
            capacity = -(-capacity // _FAN_OUT)
            levels.append(jnp.zeros((capacity, _FAN_OUT)))
        return cls(tuple(levels), jnp.zeros(()))

    @property
    def for_new_rows(self) -> Float[Array, ""]:
        return jnp.maximum(self.highest, 1)

    def set(
        self, slot: Int[Array, " rows"], mass: Float[Array, " rows"], used: Bool[Array, " rows"]
    ) -> "Priorities":
        """A slot that is named twice gets the larger mass."""
        highest = jnp.max(mass, where=used, initial=self.highest)
        levels = []
        for level in self.levels:
            slot, child = jnp.divmod(slot, _FAN_OUT)
            place = (jnp.where(used, slot, len(level)), child)
            # Which of two plain writes wins is not defined, and devices must agree.
            levels.append(level.at[place].set(0, mode="drop").at[place].max(mass, mode="drop"))
            mass = levels[-1][slot].sum(-1)
        return Priorities(tuple(levels), highest)

    def draw(
        self, count: int, key: PRNGKeyArray
    ) -> tuple[Int[Array, " count"], Float[Array, " count"]]:
        """Slots, and their masses. Each level has its own draw, so rounding cannot build up."""
        node, mass = jnp.zeros(count, int), jnp.zeros(count)
        draws = jax.random.uniform(key, (len(self.levels), count, 1), maxval=1 - 1e-6)
        for level, share in zip(reversed(self.levels), draws, strict=True):
            masses = level[node]
            sums = jnp.cumsum(masses, -1)
            child = jnp.argmax((sums > share * sums[:, -1:]) & (masses > 0), -1)
            node, mass = node * _FAN_OUT + child, level[node, child]
        return node, mass
