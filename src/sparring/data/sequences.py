"""Rows cut into runs of steps, for networks with memory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparring.core.errors import UsageError
from sparring.data import episodes
from sparring.data.batch import Batch, Fields, Selection, positions
from sparring.data.checks import Seed, as_array, check_int, converted, generator

# A padded step allows every action, since a softmax over none is NaN.
_ACTION_MASKS = ("legal", "next_legal", "action_mask")


def _counting(lengths: np.ndarray) -> np.ndarray:
    """0 to n - 1 for each n, end to end."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """Episodes cut into sequences, for recurrent networks. Create them with `Sequences.cut`.

    `len` and indexing count sequences, not steps.
    """

    _rows: Batch
    _starts: np.ndarray
    lengths: np.ndarray
    """The number of real steps in each sequence."""
    length: int
    """The length that `padded` pads to."""

    @staticmethod
    def cut(
        batch: Fields,
        length: int | None = None,
        *,
        stride: int | None = None,
        last: int | None = None,
    ) -> "Sequences":
        """Cut each agent's episode into sequences of `length`, or without it keep each one whole.

        Sequences overlap if `stride` is less than `length`. The final sequence of an episode may
        be short. `last` keeps only that many sequences, counted from the end.
        """
        rows = Batch(batch).grouped()
        first, stops = episodes.spans(rows, np.arange(len(rows)))
        sizes = stops - first
        length = int(sizes.max(initial=1)) if length is None else check_int("length", length)
        stride = length if stride is None else check_int("stride", stride)
        if stride > length:
            raise UsageError(f"A stride of {stride} would skip rows. Make it at most {length}.")
        counts = 1 + -(-np.maximum(sizes - length, 0) // stride)
        starts = np.repeat(first, counts) + stride * _counting(counts)
        cut = Sequences(rows, starts, np.minimum(np.repeat(stops, counts) - starts, length), length)
        return cut if last is None else cut[-check_int("last", last) :]

    @staticmethod
    def concatenate(parts: Iterable["Sequences"]) -> "Sequences":
        """Join several sets of sequences. The result has the greatest `length` among them."""
        parts = list(parts)
        lengths = np.concatenate([np.empty(0, np.intp), *(part.lengths for part in parts)])
        rows = Batch.concatenate(part.rows() for part in parts)
        length = max((part.length for part in parts), default=1)
        return Sequences(rows, lengths.cumsum() - lengths, lengths, length)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, selection: Selection) -> "Sequences":
        chosen = positions(selection, len(self))
        return replace(self, _starts=self._starts[chosen], lengths=self.lengths[chosen])

    def __repr__(self) -> str:
        return f"Sequences({len(self)} of up to {self.length} steps)"

    def rows(self) -> Batch:
        """Return a copy of the real steps, end to end. Overlapping steps are repeated."""
        return self._rows[np.repeat(self._starts, self.lengths) + _counting(self.lengths)]

    def padded(self, pad: Mapping[str, Any] | None = None) -> Batch:
        """Return a batch shaped (sequences, length, ...), with a `mask` of the real steps.

        Padding is on the right. Action masks are padded with ones and other fields with zeros,
        unless `pad` maps a field's name to another value.
        """
        rows, pad = self.rows(), pad or {}
        if "mask" in rows:
            raise UsageError("Padding adds the field 'mask'. Rename the batch's own.")
        if unknown := [name for name in pad if name not in rows]:
            raise UsageError(f"pad names {unknown[0]!r}, and the fields are {list(rows)}.")
        mask = np.arange(self.length) < self.lengths[:, None]
        fields = {}
        for name, array in rows.items():
            fields[name] = np.zeros((*mask.shape, *array.shape[1:]), array.dtype)
            if name in pad or name.partition(".")[0] in _ACTION_MASKS:
                fields[name][~mask] = converted(name, as_array(name, pad.get(name, 1)), array.dtype)
            fields[name][mask] = array
        return Batch({**fields, "mask": mask})

    def shuffled(self, seed: Seed = None) -> "Sequences":
        """Shuffle the sequences. Short ones come last, so the full ones stay aligned in `rows`."""
        order = generator(seed).permutation(len(self))
        return self[order[np.argsort(self.lengths[order] < self.length, kind="stable")]]

    def sample(self, count: int, seed: Seed = None) -> "Sequences":
        """Sample `count` sequences, with replacement."""
        if not len(self):
            raise UsageError("There are no sequences to sample. Cut a batch that has rows.")
        return self[generator(seed).integers(len(self), size=check_int("count", count))]

    def truncated(self, rows: int) -> "Sequences":
        """Return the last sequences that together have at most `rows` real steps."""
        return self[self.lengths[::-1].cumsum()[::-1] <= check_int("rows", rows, least=0)]
