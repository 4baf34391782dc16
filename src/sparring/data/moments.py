"""The mean and deviation of the rows that a ring holds now."""

import math

import numpy as np

from sparring.core.errors import UsageError
from sparring.data.ring import Columns, Ring


def observations(fields: Columns) -> dict[str, str]:
    """The fields to standardise, and by whose statistics: `next_obs` shares those of `obs`."""
    sources = {name: name.removeprefix("next_") for name in fields}
    return {
        name: source
        for name, source in sources.items()
        if (source == "obs" or source.startswith(("obs.", "obs:")))
        and source in fields
        and fields[name].dtype.kind in "biuf"
    }


def require_observations(fields: Columns) -> None:
    sources = observations(fields)
    if not sources:
        raise UsageError(
            f"standardise needs numbers named obs, obs.NAME or obs:N. It got {list(fields)}."
        )
    for name, source in sources.items():
        if fields[name].shape[1:] != fields[source].shape[1:]:
            raise UsageError(f"To be standardised, {name!r} needs the shape of {source!r}.")


class Moments:
    """Computed per block of slots, and recomputed for blocks that were written.

    Nothing is ever subtracted, so an overwritten outlier leaves no rounding error behind.
    """

    def __init__(self, ring: Ring, name: str) -> None:
        self._ring, self._name = ring, name
        self._block = max(256, math.isqrt(ring.capacity))
        shape = (-(-ring.capacity // self._block), *ring.columns[name].shape[1:])
        self._means, self._variances = np.zeros(shape), np.zeros(shape)
        self._measured = 0

    def current(self) -> tuple[np.ndarray, np.ndarray]:
        """An entry that never varies has the deviation 1; one that is not finite is left alone."""
        if self._measured != self._ring.added:
            with np.errstate(invalid="ignore", over="ignore"):
                self._measure_new_rows()
                self._current = self._combined()
        return self._current

    def _measure_new_rows(self) -> None:
        column, block = self._ring.columns[self._name][: self._ring.size], self._block
        for slots in self._ring.since(self._measured):
            for index in range(slots.start // block, -(-slots.stop // block)):
                rows = column[index * block : (index + 1) * block].astype(np.float64)
                self._means[index], self._variances[index] = rows.mean(axis=0), rows.var(axis=0)
        self._measured = self._ring.added

    def _combined(self) -> tuple[np.ndarray, np.ndarray]:
        size = self._ring.size
        shares = np.minimum(size - np.arange(0, size, self._block), self._block) / size
        means, variances = self._means[: len(shares)], self._variances[: len(shares)]
        mean = np.einsum("b,b...->...", shares, means)
        deviation = np.sqrt(np.einsum("b,b...->...", shares, variances + (means - mean) ** 2))
        finite = np.isfinite(deviation)
        varies = finite & (deviation > 1e-12 * np.abs(mean))
        return np.where(finite, mean, 0.0), np.where(varies, deviation, 1.0)
