"""A sum tree that is walked for a whole batch at once.

It is wide and shallow, since in NumPy each level costs a few calls, however many rows there are.
"""

import numpy as np

_BITS = 4
_FAN_OUT = 1 << _BITS
_MAX_ROOTS = 1024  # up to here, one running sum over a level is cheaper than another level
_BLOCK = 512  # BLAS gives larger products to threads, which then spin and slow the learner

# Along so short an axis, a product with these is three times as fast as `sum` or `cumsum`.
_SUM, _RUNNING_SUM = np.ones(_FAN_OUT), np.tri(_FAN_OUT, dtype=np.float32)


class SumTree:
    def __init__(self, size: int) -> None:
        depth = 0
        while size > _MAX_ROOTS:
            size, depth = -(-size // _FAN_OUT), depth + 1
        # From the leaves up to the roots.
        self._levels = [np.zeros(size << _BITS * k, np.float32) for k in range(depth, -1, -1)]

    @property
    def masses(self) -> np.ndarray:
        return self._levels[0]

    def _children(self, level: int, parents: np.ndarray) -> np.ndarray:
        return self._levels[level].reshape(-1, _FAN_OUT).take(parents, axis=0)

    def _add_up(self, level: int, parents: np.ndarray) -> None:
        """Recompute sums in float64, so that rounding errors do not accumulate."""
        self._levels[level + 1][parents] = self._children(level, parents).dot(_SUM)

    def set(self, leaves: np.ndarray, masses: np.ndarray) -> None:
        self.masses[leaves] = masses
        for first in range(0, len(leaves), _BLOCK):
            nodes = leaves[first : first + _BLOCK]
            for level in range(len(self._levels) - 1):
                nodes = nodes >> _BITS
                self._add_up(level, nodes)

    def set_range(self, leaves: slice, masses: np.ndarray | float) -> None:
        start, stop = leaves.start, leaves.stop
        if start == stop:
            return
        self.masses[leaves] = masses
        for level in range(len(self._levels) - 1):
            start, stop = start // _FAN_OUT, -(-stop // _FAN_OUT)
            for first in range(start, stop, _BLOCK):
                self._add_up(level, np.arange(first, min(first + _BLOCK, stop)))

    def draw(self, count: int, filled: int, rng: np.random.Generator) -> np.ndarray:
        """Independent draws in proportion to mass. The first `filled` leaves hold it all."""
        if count > _BLOCK:
            sizes = [min(_BLOCK, left) for left in range(count, 0, -_BLOCK)]
            return np.concatenate([self.draw(size, filled, rng) for size in sizes])
        totals = self._levels[-1].astype(np.float64).cumsum()
        nodes = totals.searchsorted(rng.random(count) * totals[-1], side="right")
        # Each level has its own uniform number, so float32 is enough at any depth.
        uniforms = rng.random((len(self._levels) - 1, count), np.float32)
        for level in reversed(range(len(uniforms))):
            totals = _RUNNING_SUM.dot(self._children(level, nodes).T)
            passed = totals[:-1] <= uniforms[level] * totals[-1]
            nodes <<= _BITS
            nodes += np.add.reduce(passed.view(np.uint8), 0, np.uint8)
        return np.minimum(nodes, filled - 1)  # rounding may lead past the last
