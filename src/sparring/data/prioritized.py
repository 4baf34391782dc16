"""Proportional prioritised replay (Schaul et al. 2016)."""

from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparring.core.errors import UsageError
from sparring.data import files
from sparring.data.batch import Batch, Fields
from sparring.data.checks import Seed, as_array, check_fraction, require_memory
from sparring.data.replay import Replay
from sparring.data.ring import Columns
from sparring.data.tree import SumTree

# Every row can still be drawn, and every sum of masses fits a float32.
_LOWEST_PRIORITY, _HIGHEST_PRIORITY = 1e-6, 1e20


def require_own_names(fields: Container[str]) -> None:
    if "index" in fields or "weight" in fields:
        raise UsageError("'index' and 'weight' are added by sample. Rename or drop the field.")


class PrioritizedReplayBuffer(Replay):
    """A replay buffer that samples each row in proportion to `priority ** alpha`.

    A new row gets the highest priority so far, which starts at 1. In other respects it works like
    `ReplayBuffer`.
    """

    _SAMPLING = "prioritised"

    def __init__(
        self, capacity: int, alpha: float = 0.6, *, standardise: bool = False, seed: Seed = None
    ) -> None:
        super().__init__(capacity, standardise=standardise, seed=seed)
        self._alpha = check_fraction("alpha", alpha)
        require_memory(
            f"A buffer of {self.capacity:,} rows", 5 * self.capacity, "Lower its capacity."
        )
        self._tree = SumTree(self.capacity)
        self._highest = 1.0
        self._indexed = 0  # rows from this serial on are not in the tree yet

    @property
    def alpha(self) -> float:
        """The exponent of the priorities. 0 is uniform sampling."""
        return self._alpha

    def _checked(self, rows: Fields) -> tuple[Columns, int]:
        arrays, count = super()._checked(rows)
        require_own_names(arrays)
        return arrays, count

    def _index_new_rows(self) -> None:
        """Deferred until the tree is next used, so that many adds share one update."""
        if self._indexed != self._ring.added:
            for slots in self._ring.since(self._indexed):
                self._tree.set_range(slots, self._highest**self._alpha)
            self._indexed = self._ring.added

    def _masses_oldest_first(self) -> list[np.ndarray]:
        self._index_new_rows()
        return [self._tree.masses[slots] for slots in self._ring.since(0)]

    def masses(self) -> np.ndarray:
        """Return each row's `priority ** alpha`, oldest first."""
        return np.concatenate(self._masses_oldest_first())

    def sample(self, count: int, beta: float = 0.4, *, length: int | None = None) -> Batch:
        """Sample rows or sequences, with the extra fields `index` and `weight`.

        `index` is the row's number among all rows ever added. `weight` is the importance weight,
        `probability ** -beta`, divided by the largest in the batch. A sequence has the priority
        and the index of its first row.
        """
        beta = check_fraction("beta", beta)
        self._index_new_rows()
        fields, starts = self._sample(count, length)
        masses = self._tree.masses.take(starts)
        fields["index"] = self._ring.serials(starts)
        fields["weight"] = (masses[masses.argmin()] / masses) ** beta
        return Batch._of(fields, len(starts))

    def update_priorities(self, index: ArrayLike, errors: ArrayLike) -> None:
        """Set each row's priority to its absolute error, clipped to between 1e-6 and 1e20.

        Rows that were overwritten since the sample are skipped. A repeated row gets its last error.
        """
        serials, values = as_array("index", index).ravel(), as_array("errors", errors).ravel()
        if len(serials) != len(values):
            raise UsageError(f"Give one error for each index: {len(serials)}, not {len(values)}.")
        if not len(serials):
            return
        if serials.dtype.kind not in "iu" or values.dtype.kind not in "biuf":
            raise UsageError("index must be whole numbers, and errors real numbers.")
        serials = serials.astype(np.int64, copy=False)
        priorities = np.maximum(np.abs(values, dtype=np.float64), _LOWEST_PRIORITY)
        # These find the extremes, and a NaN, several times as fast as `min` and `max`.
        first, highest = serials[serials.argmin()], priorities[priorities.argmax()]
        if first < 0 or serials[serials.argmax()] >= self._ring.added:
            raise UsageError("index must be the 'index' field of a sample from this buffer.")
        if not highest < np.inf:
            raise UsageError("errors must be finite numbers. Check the loss for NaN.")
        if first < self._ring.oldest or highest > _HIGHEST_PRIORITY:
            held = serials >= self._ring.oldest
            serials, priorities = serials[held], np.minimum(priorities[held], _HIGHEST_PRIORITY)
            highest = priorities.max(initial=0)
        self._index_new_rows()
        self._highest = max(self._highest, float(highest))
        self._tree.set(serials % self._ring.capacity, priorities**self._alpha)

    def _draw(self, count: int) -> np.ndarray:
        return self._tree.draw(count, self._ring.size, self._rng)

    def _draw_among(self, slots: np.ndarray, count: int) -> np.ndarray:
        masses = self._tree.masses[slots].astype(np.float64)
        return self._rng.choice(slots, count, p=masses / masses.sum())

    def _saved_sampling(self) -> tuple[dict[str, Any], dict[str, files.Parts]]:
        state = {"alpha": self._alpha, "highest_priority": self._highest}
        return state, {"mass": self._masses_oldest_first()}

    def _restore_sampling(self, stored: files.Stored) -> None:
        self._alpha = float(stored.header["alpha"])
        self._highest = float(stored.header["highest_priority"])
        masses = stored.extra("mass")
        if not (
            0 <= self._alpha <= 1
            and 1 <= self._highest <= _HIGHEST_PRIORITY
            and (masses.shape, masses.dtype) == ((len(self),), np.float32)
            and ((masses > 0) & (masses <= _HIGHEST_PRIORITY)).all()
        ):
            raise stored.damaged("its priorities do not match its rows")
        older, newer = self._ring.since(0)
        self._tree.set_range(older, masses[: len(masses) - newer.stop])
        self._tree.set_range(newer, masses[len(masses) - newer.stop :])
        self._indexed = self.added
