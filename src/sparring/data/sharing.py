"""One learner fed from two buffers, and several learners fed from one batch."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, Protocol

from sparring.core.errors import UsageError
from sparring.data.batch import Batch, Fields
from sparring.data.checks import check_fraction, check_int
from sparring.data.policies import PolicyBatches
from sparring.data.prioritized import PrioritizedReplayBuffer


class Source(Protocol):
    def sample(self, count: int, *, length: int | None = None) -> Batch: ...


class Mixture:
    """Samples a `share` of its rows from the `first` uniform buffer, and the rest from `second`."""

    def __init__(self, first: Source, second: Source, share: float) -> None:
        if any(isinstance(each, PrioritizedReplayBuffer) for each in (first, second)):
            raise UsageError(
                "A Mixture takes uniform buffers, since an index could belong to either. "
                "Sample a prioritised buffer by itself."
            )
        self._sources = first, second
        # As a float, 0.29 of 100 is just under 29.
        self._share = Fraction(check_fraction("share", share)).limit_denominator(10**9)
        self._remainder = Fraction(0)

    def sample(self, count: int, *, length: int | None = None) -> Batch:
        """Sample rows, starting with those of `first`. A fraction of a row carries over."""
        count = check_int("The number to sample", count)
        from_first, remainder = divmod(self._remainder + self._share * count, 1)
        batch = Batch.concatenate(
            source.sample(rows, length=length)
            for source, rows in zip(self._sources, (from_first, count - from_first), strict=True)
            if rows
        )
        self._remainder = remainder
        return batch


def fan_out(
    batch: Fields | PolicyBatches, transforms: Mapping[str, Callable[[Any], Any] | None]
) -> dict[str, Any]:
    """Return a copy of `batch` for each name in `transforms`.

    Each function may edit its copy or return a new batch. None leaves the copy unchanged.
    """
    original = batch if isinstance(batch, PolicyBatches) else Batch(batch)
    copies = {}
    for learner, transform in transforms.items():
        copy = original.copy()
        result = None if transform is None else transform(copy)
        if result is None:
            result = copy
        copies[learner] = result if isinstance(result, PolicyBatches) else Batch(result)
    return copies
