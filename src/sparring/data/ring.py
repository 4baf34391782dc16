"""The storage under every replay buffer.

A row is one packed record, so drawing it touches one place in memory. The row with the write
serial s lies in the slot s % capacity.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sparring.data.batch import Batch, Fields
from sparring.data.checks import converted, require_memory, same_fields, same_shape

Columns = dict[str, np.ndarray]


class Field(NamedTuple):
    name: str
    dtype: np.dtype
    shape: tuple[int, ...]
    place: slice  # its bytes within a record


def _layout(examples: Mapping[str, np.ndarray]) -> list[Field]:
    fields, start = [], 0
    for name, array in examples.items():
        stop = start + math.prod(array.shape[1:]) * array.itemsize
        fields.append(Field(name, array.dtype, array.shape[1:], slice(start, stop)))
        start = stop
    return fields


class Ring:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.added = 0
        self._attach([], np.empty((0, 0), np.uint8))

    def _attach(self, fields: list[Field], records: np.ndarray) -> None:
        self._fields, self._records = fields, records
        # A record with each field as one opaque value, which NumPy copies twice as fast.
        self._cells = np.dtype(
            {
                "names": [field.name for field in fields],
                "formats": [f"V{field.place.stop - field.place.start}" for field in fields],
            }
        )
        self.columns: Columns = {
            name: records[:, place].view(dtype).reshape(len(records), *shape)
            for name, dtype, shape, place in fields
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A deep copy would otherwise part the columns from the records that they view."""
        self.__dict__.update(state)
        self._attach(self._fields, self._records)

    @property
    def size(self) -> int:
        return min(self.added, self.capacity)

    @property
    def oldest(self) -> int:
        """The serial of the oldest row that is still held."""
        return max(0, self.added - self.capacity)

    def serials(self, slots: np.ndarray) -> np.ndarray:
        oldest = self.oldest
        return (slots - oldest) % self.capacity + oldest

    def since(self, serial: int) -> tuple[slice, slice]:
        """The slots of the held rows from `serial` on, oldest first."""
        serial = max(serial, self.oldest)
        start = serial % self.capacity
        stop = start + self.added - serial
        return slice(start, min(stop, self.capacity)), slice(0, max(0, stop - self.capacity))

    def require_room(self, examples: Mapping[str, np.ndarray]) -> None:
        size = self.capacity * sum(each.place.stop - each.place.start for each in _layout(examples))
        require_memory(f"A buffer of {self.capacity:,} such rows", size, "Lower its capacity.")

    def allocate(self, examples: Mapping[str, np.ndarray]) -> None:
        fields = _layout(examples)
        self._attach(fields, np.empty((self.capacity, fields[-1].place.stop), np.uint8))

    def checked(self, data: Fields) -> tuple[Columns, int]:
        """`data` as arrays that `write` cannot fail on, and its number of rows."""
        given = data._fields if type(data) is Batch else data
        if type(given) is dict and len(given) == len(self._fields):
            # The usual add needs no conversion, and so is checked without making anything.
            rows = -1
            for name, dtype, shape, _ in self._fields:
                array = given.get(name)
                if type(array) is not np.ndarray or array.dtype != dtype:
                    break
                found = array.shape
                if rows < 0 and found:
                    rows = found[0]
                if found != (rows, *shape):
                    break
            else:
                return given, max(rows, 0)
        return self._converted(Batch(data))

    def _converted(self, batch: Batch) -> tuple[Columns, int]:
        arrays = dict(batch.items())
        if not self._fields:
            self.require_room(arrays)
            return arrays, len(batch)
        same_fields(self.columns, arrays)
        for name, dtype, shape, _ in self._fields:
            same_shape(name, shape, arrays[name].shape[1:])
            if arrays[name].dtype != dtype:
                arrays[name] = converted(name, arrays[name], dtype)
        return arrays, len(batch)

    def write(self, arrays: Columns, rows: int) -> None:
        if not rows:
            return
        if not self._fields:
            self.allocate(arrays)
        start = self.added % self.capacity
        if start + rows <= self.capacity:
            place = slice(start, start + rows)
            for name, column in self.columns.items():
                column[place] = arrays[name]
            self.added += rows
            return
        self.added += rows
        kept = min(rows, self.capacity)
        older, newer = self.since(self.added - kept)
        for name, column in self.columns.items():
            column[older] = arrays[name][rows - kept : rows - newer.stop]
            column[newer] = arrays[name][rows - newer.stop :]

    def take(self, slots: np.ndarray) -> Columns:
        """Contiguous copies, with the axes of `slots` in front."""
        axes = slots.shape
        cells = np.ndarray(axes, self._cells, self._records.take(slots, axis=0))
        return {
            name: np.ndarray(axes + shape, dtype, cells[name].copy())
            for name, dtype, shape, _ in self._fields
        }
