"""A ring buffer on the device. Each row links to the next row of its episode.

Rows of many games are interleaved, so sequences follow links instead of positions. A row is
identified by its serial number: the count of rows written before it. All zeros is an empty ring.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from sparring.learners.replay.priorities import Priorities

MAX_ROWS = 2**28
NO_ROW = -1
_MIN_ERROR = 1e-6  # so that every row can still be sampled

Serials = Int[Array, " rows"]


class Slots(NamedTuple):
    rows: Any
    link: Int[Array, " capacity"]  # how many rows later its successor was written, or 0


class Ring(NamedTuple):
    slots: Slots
    written: Int[Array, ""]  # the next serial
    size: Int[Array, ""]
    priorities: Priorities | None

    @classmethod
    def empty(cls, row: Any, capacity: int, prioritised: bool = False) -> "Ring":
        """`row` gives each leaf's shape and dtype."""
        rows = jax.tree.map(lambda leaf: jnp.zeros((capacity, *leaf.shape), leaf.dtype), row)
        priorities = Priorities.empty(capacity) if prioritised else None
        zero = jnp.zeros((), int)
        return cls(Slots(rows, jnp.zeros(capacity, int)), zero, zero, priorities)

    @property
    def capacity(self) -> int:
        return len(self.slots.link)

    def serials(self, used: Bool[Array, " rows"]) -> Serials:
        """The serials that `add` will give these rows."""
        return jnp.where(used, self._wrap(self.written + jnp.cumsum(used) - 1), NO_ROW)

    def holds(self, serial: Serials) -> Bool[Array, " rows"]:
        return (serial != NO_ROW) & (self._age(serial) < self.size)

    def add(self, rows: Any, used: Bool[Array, " rows"], before: Serials | None = None) -> "Ring":
        """Write the `used` rows in order. `before` names the earlier row that each follows."""
        serial, count = self.serials(used), used.sum()
        ring = self._replace(
            written=self._wrap(self.written + count),
            size=jnp.minimum(self.size + count, self.capacity),
        )
        kept = ring.holds(serial)
        slot = ring._slot(serial, kept)
        slots = jax.tree.map(
            lambda old, new: old.at[slot].set(new.astype(old.dtype), mode="drop"),
            self.slots,
            Slots(rows, jnp.zeros_like(serial)),
        )
        if before is not None:
            linked = slots.link.at[ring._slot(before, kept & ring.holds(before))]
            slots = slots._replace(link=linked.set(self._wrap(serial - before), mode="drop"))
        priorities = self.priorities
        if priorities is not None:
            priorities = priorities.set(slot, jnp.full(len(slot), priorities.for_new_rows), kept)
        return ring._replace(slots=slots, priorities=priorities)

    def read(self, serial: Int[Array, "*batch"]) -> Any:
        slot = serial % self.capacity
        return jax.tree.map(lambda leaf: leaf.at[slot].get(mode="clip"), self.slots.rows)

    def draw_newest(self, count: int, among: ArrayLike, key: PRNGKeyArray) -> Serials:
        """Uniformly from the newest rows."""
        age = jax.random.randint(key, (count,), 0, jnp.minimum(among, self.size))
        return self._wrap(self.written - 1 - age)

    def draw(
        self, count: int, key: PRNGKeyArray, beta: ArrayLike = 1.0
    ) -> tuple[Serials, Float[Array, " rows"]]:
        """Rows, and their importance weights: at most 1, and 0 if the ring is empty."""
        if self.priorities is None:
            return self.draw_newest(count, self.size, key), jnp.full(count, self.size > 0, float)
        slot, mass = self.priorities.draw(count, key)
        serial = self._wrap(self.written - 1 - (self.written - 1 - slot) % self.capacity)
        return serial, jnp.where(self.size > 0, (mass.min() / mass) ** beta, 0)

    def follow(
        self, first: Serials, length: int
    ) -> tuple[Int[Array, "length rows"], Bool[Array, "length rows"]]:
        """The sequences that start there, and which steps are real. Padding repeats the last."""

        def step(at: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Any]:
            link = self.slots.link[at[0] % self.capacity]
            return (self._wrap(at[0] + link), link > 0), at

        start = (first, jnp.ones(len(first), bool))
        return jax.lax.scan(step, start, length=length, unroll=length <= 4)[1]

    def update_priorities(
        self, serial: Serials, error: Float[Array, " rows"], alpha: ArrayLike
    ) -> "Ring":
        """Skips rows that have since been overwritten, and errors that are not finite."""
        assert self.priorities is not None
        mass = jnp.maximum(jnp.abs(error), _MIN_ERROR) ** alpha
        used = self.holds(serial) & jnp.isfinite(mass)
        return self._replace(priorities=self.priorities.set(serial % self.capacity, mass, used))

    def _wrap(self, serial: Array) -> Array:
        """Serials wrap before they overflow, at a multiple of the capacity."""
        return serial % (2**30 // self.capacity * self.capacity)

    def _age(self, serial: Serials) -> Int[Array, " rows"]:
        return self._wrap(self.written - 1 - serial)

    def _slot(self, serial: Serials, used: Bool[Array, " rows"]) -> Int[Array, " rows"]:
        """Out of range where not `used`, so that a write is dropped."""
        return jnp.where(used, serial % self.capacity, self.capacity)
