"""Which snapshot is in each slot of a pool, and the learner's results against it.

Slot -1 means no snapshot, and is never written to. The methods are jitted, so that each costs one
dispatch in a Python loop.
"""

import dataclasses

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.league import choosing
from sparring.league.samplers.contract import Stats
from sparring.league.settings import SamplerSettings

_UNPLAYED = -1.0


class SlotTable(eqx.Module):
    stats: Stats
    scores: Float[Array, "capacity window"]  # a ring for each slot
    cursor: Int[Array, " capacity"]  # where each ring is written next
    next_id: Int[Array, ""]
    settings: SamplerSettings = eqx.field(static=True)

    @classmethod
    def empty(cls, settings: SamplerSettings) -> "SlotTable":
        capacity = settings.capacity
        # Ages are floats, which stop growing where integers would overflow. No two fields share
        # an array, so that a pool can be donated.
        win_rate, priority, age = (jnp.zeros(capacity, jnp.float32) for _ in range(3))
        return cls(
            Stats(jnp.full(capacity, -1, jnp.int32), win_rate, priority, age),
            jnp.full((capacity, settings.results_window), _UNPLAYED, jnp.float32),
            jnp.zeros(capacity, jnp.int32),
            jnp.zeros((), jnp.int32),
            settings,
        )

    @jax.jit
    def slots(self, ids: Int[Array, "*shape"]) -> Int[Array, "*shape"]:
        matches = (ids[..., None] == self.stats.ids) & (self.stats.ids >= 0)
        return jnp.where(matches.any(-1), matches.argmax(-1), -1)

    @jax.jit
    def probabilities(self) -> Float[Array, " capacity"]:
        share = self.settings.standalone_share
        return choosing.probabilities(self.stats, self.settings, jnp, newest_share=share)

    def free_slot(self, keep: Int[Array, " kept"]) -> Int[Array, ""]:
        """The slot for a new snapshot, or -1 if every slot holds an id in `keep`."""
        protected = jnp.isin(self.stats.ids, keep)
        return choosing.eviction_slot(self.stats, self.settings, protected, jnp)

    def add(self, slot: Int[Array, ""], priority: Float[Array, ""]) -> "SlotTable":
        """Give the slot to the next id, and reset its statistics."""
        taken = self._one_hot(slot)
        stats = self.stats._replace(
            ids=jnp.where(taken, self.next_id, self.stats.ids),
            win_rate=jnp.where(taken, 0, self.stats.win_rate),
            priority=jnp.where(taken, priority, self.stats.priority),
        )
        return dataclasses.replace(
            self,
            stats=choosing.aged(stats, taken, jnp),
            scores=jnp.where(taken[:, None], _UNPLAYED, self.scores),
            next_id=self.next_id + (slot >= 0),
        )

    @jax.jit
    def draw(
        self, key: PRNGKeyArray, used: Bool[Array, " n"]
    ) -> tuple[Int[Array, " n"], "SlotTable"]:
        probs = self.probabilities()
        slots = jax.random.choice(key, len(probs), used.shape, p=probs)
        # Rounding in the cumulative sum must not draw an empty slot.
        slots = jnp.where(probs[slots] > 0, slots, probs.argmax())
        ids = self.stats.ids[slots]
        stats = choosing.aged(self.stats, self._one_hot(jnp.where(used, slots, -1)).any(0), jnp)
        return ids, dataclasses.replace(self, stats=stats)

    @jax.jit
    def set_priorities(
        self, slots: Int[Array, " n"], priorities: Float[Array, " n"]
    ) -> "SlotTable":
        """A slot that is given several priorities takes their mean."""
        matches = self._one_hot(slots)
        counts = matches.sum(0)
        means = jnp.sum(priorities[:, None] / jnp.maximum(counts, 1), 0, where=matches)
        priority = jnp.where(counts > 0, means, self.stats.priority)
        return dataclasses.replace(self, stats=self.stats._replace(priority=priority))

    @jax.jit
    def record(self, slots: Int[Array, " n"], scores: Float[Array, " n"]) -> "SlotTable":
        """As if the games were recorded one by one, in order."""
        capacity, window = self.scores.shape
        matches = self._one_hot(slots)
        counts = matches.sum(0, dtype=jnp.int32)
        rank = jnp.sum(
            matches * (jnp.cumsum(matches, 0) - 1), 1
        )  # among the games against that slot
        # Games that this same call pushes out are skipped, so no place is written twice.
        rows = jnp.where((slots >= 0) & (rank >= counts[slots] - window), slots, capacity)
        rings = self.scores.at[rows, (self.cursor[slots] + rank) % window].set(scores, mode="drop")
        return dataclasses.replace(
            self,
            stats=self.stats._replace(win_rate=choosing.win_rate(rings, jnp)),
            scores=rings,
            cursor=(self.cursor + counts) % window,
        )

    def _one_hot(self, slots: Int[Array, "*shape"]) -> Bool[Array, "*shape capacity"]:
        return slots[..., None] == jnp.arange(self.settings.capacity)
