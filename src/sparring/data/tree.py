"""A sum tree that is walked for a whole batch at once.

It is wide and shallow, since in NumPy each level costs a few calls, however many rows there are.
"""

import numpy as np

_FAN_OUT = 16
_MOST_ROOTS = 4096  # up to here, one running sum over a level is cheaper than another level


class SumTree:
    def __init__(self, size: int) -> None:
        depth = 0
        while size > _MOST_ROOTS:
            size, depth = -(-size // _FAN_OUT), depth + 1
        # Leaves are most of the memory, so they alone are float32.
        self._levels = [
            np.zeros(size * _FAN_OUT ** (depth - level), np.float64 if level else np.float32)
            for level in range(depth + 1)
        ]

    @property
    def masses(self) -> np.ndarray:
        return self._levels[0]

    def _children(self, level: int, parents: np.ndarray) -> np.ndarray:
        families = self._levels[level].reshape(-1, _FAN_OUT).take(parents, axis=0)
        return families.astype(np.float64, copy=False)

    # Both setters add the children afresh, so that rounding errors cannot build up, and a tree
    # that is rebuilt from its leaves is the same to the last bit.

    def set(self, leaves: np.ndarray, masses: np.ndarray) -> None:
        self.masses[leaves] = masses
        nodes = leaves
        for level, parents in enumerate(self._levels[1:]):
            nodes = nodes // _FAN_OUT
            parents[nodes] = self._children(level, nodes).sum(axis=1)

    def set_range(self, leaves: slice, masses: np.ndarray | float) -> None:
        start, stop = leaves.start, leaves.stop
        if start == stop:
            return
        self.masses[leaves] = masses
        for level, parents in enumerate(self._levels[1:]):
            start, stop = start // _FAN_OUT, -(-stop // _FAN_OUT)
            for first in range(start, stop, _MOST_ROOTS):  # in pieces, to keep copies small
                nodes = np.arange(first, min(first + _MOST_ROOTS, stop))
                parents[nodes] = self._children(level, nodes).sum(axis=1)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Leaves in proportion to their mass.

        Each level has its own uniform number, below 1, so no rounding can lead to an empty leaf.
        """
        uniforms = rng.random((len(self._levels), count, 1))
        totals = self._levels[-1].cumsum(dtype=np.float64)
        nodes = totals.searchsorted(uniforms[-1, :, 0] * totals[-1], side="right")
        for level in reversed(range(len(self._levels) - 1)):
            totals = self._children(level, nodes).cumsum(axis=1)
            nodes = nodes * _FAN_OUT + (totals > uniforms[level] * totals[:, -1:]).argmax(axis=1)
        return nodes
