"""Named arrays that share their rows."""

from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, overload

import numpy as np

from sparring.core.errors import UsageError
from sparring.data import episodes, files, hdf5
from sparring.data.checks import (
    Seed,
    as_array,
    check_int,
    generator,
    named,
    same_fields,
    same_layout,
)
from sparring.store.atomic import StrPath

Selection = int | slice | list[int] | list[bool] | np.ndarray


def _count_rows(fields: Mapping[str, Any]) -> int:
    first, count = None, 0
    for name, array in fields.items():
        if not getattr(array, "shape", ()):
            raise UsageError(f"{name!r} has no axis of rows. Give one row as [value].")
        if first is None:
            first, count = name, len(array)
        elif len(array) != count:
            raise UsageError(
                f"{name!r} has {len(array)} rows, and {first!r} has {count}. "
                "Give every field the same rows, on axis 0."
            )
    return count


def positions(selection: Selection, count: int) -> np.ndarray:
    """A row, a slice, row numbers or a mask, as row numbers from 0."""
    if isinstance(selection, slice):
        return np.arange(*selection.indices(count))
    chosen = np.atleast_1d(selection)
    if chosen.dtype == bool and chosen.shape == (count,):
        return np.flatnonzero(chosen)
    if (
        isinstance(selection, tuple)
        or chosen.ndim > 1
        or (chosen.size and chosen.dtype.kind not in "iu")
    ):
        raise IndexError(f"Choose rows by a slice, whole numbers, or a mask of length {count}.")
    if chosen.size and not -count <= int(chosen.min()) <= int(chosen.max()) < count:
        raise IndexError(f"Rows {chosen.min()} to {chosen.max()} were asked for, of {count}.")
    return chosen.astype(np.intp) % max(count, 1)


class Batch:
    """Named arrays that share their rows, on axis 0. It holds the given arrays, not copies.

    It works like a dict of fields, except that `len` counts rows. The entries of a nested mapping
    are named `outer.inner`. `batch[rows]` selects rows: a slice gives views, while a row number, a
    list of them or a mask gives copies.
    """

    __slots__ = ("_fields", "_rows")

    def __init__(self, fields: "Batch | Mapping[str, Any]") -> None:
        self._fields: dict[str, Any] = {}
        for name, value in named(fields):
            if name in self._fields:
                raise UsageError(f"The field {name!r} is given twice. Rename one.")
            self._fields[name] = as_array(name, value)
        self._rows = _count_rows(self._fields)

    @classmethod
    def _of(cls, fields: dict[str, Any], rows: int) -> "Batch":
        """Without the checks, for arrays that this package has just made."""
        batch = cls.__new__(cls)
        batch._fields, batch._rows = fields, rows
        return batch

    def __len__(self) -> int:
        return self._rows

    def __contains__(self, key: object) -> bool:
        return key in self._fields

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def keys(self) -> KeysView[str]:
        """Return the names of the fields."""
        return self._fields.keys()

    def values(self) -> ValuesView[np.ndarray]:
        """Return the arrays."""
        return self._fields.values()

    def items(self) -> ItemsView[str, np.ndarray]:
        """Return the `(name, array)` pairs."""
        return self._fields.items()

    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: Selection) -> "Batch": ...
    def __getitem__(self, key: str | Selection) -> "np.ndarray | Batch":
        """A field by its name, or a Batch of rows: views for a slice, and otherwise copies."""
        if isinstance(key, str):
            return self._fields[key]
        rows = key if isinstance(key, slice) else positions(key, self._rows)
        return self.map(lambda array: array[rows])

    def __setitem__(self, key: str, value: Any) -> None:
        fields = self._fields | Batch({key: value})._fields
        self._rows, self._fields = _count_rows(fields), fields

    def __delitem__(self, key: str) -> None:
        del self._fields[key]
        self._rows = _count_rows(self._fields)

    def __repr__(self) -> str:
        fields = (f"{name}: {array.dtype}{list(array.shape[1:])}" for name, array in self.items())
        return f"Batch({', '.join([f'{self._rows} rows', *fields])})"

    def copy(self) -> "Batch":
        """Return a batch with a copy of every array."""
        return Batch(self).map(np.ndarray.copy)

    def map(self, function: Callable[[Any], Any]) -> "Batch":
        """Apply a function, such as `torch.as_tensor`, to each field, and return the new batch."""
        fields = {name: function(array) for name, array in self.items()}
        return Batch._of(fields, _count_rows(fields))

    @staticmethod
    def concatenate(batches: Iterable["Batch | Mapping[str, Any]"]) -> "Batch":
        """Copy the rows of several batches into one. Dtypes are promoted as in NumPy."""
        parts = [batch for batch in map(Batch, batches) if batch.keys()]
        parts = [batch for batch in parts if len(batch)] or parts[:1]
        if not parts:
            return Batch({})
        for part in parts[1:]:
            parts[0]._require_same_layout(part)
        return Batch({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    def _require_same_layout(self, other: "Batch") -> None:
        same_fields(self.keys(), other.keys())
        for name, array in self.items():
            same_layout(name, array, other[name])

    def grouped(self) -> "Batch":
        """Return a copy sorted by `episode`, then `agent`, then `step`."""
        return self[episodes.time_order(self._fields, self._rows)]

    def episodes(self) -> list["Batch"]:
        """Return a batch for each agent in each episode, finished or not, in time order."""
        order = episodes.time_order(self._fields, self._rows)
        ordered = self[order]
        starts, stops = episodes.spans(self._fields, order)
        return [ordered[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def minibatches(
        self, size: int, *, shuffle: bool = True, seed: Seed = None
    ) -> Iterator["Batch"]:
        """Yield every row once, in batches of `size`. The last batch may be shorter."""
        size = check_int("size", size)
        order = generator(seed).permutation(self._rows) if shuffle else np.arange(self._rows)
        return (self[order[start : start + size]] for start in range(0, self._rows, size))

    def save(self, path: StrPath) -> None:
        """Write the batch to an HDF5 file."""
        files.write(path, "batch", {name: [array] for name, array in Batch(self).items()})

    @staticmethod
    def load(path: StrPath) -> "Batch":
        """Read a file that `save` wrote."""
        with hdf5.opened(path) as file:
            return Batch(files.Stored(path, file, ["batch"]).fields())


Fields = Batch | Mapping[str, Any]
