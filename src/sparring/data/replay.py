"""Replay buffers: what all share, and the uniform one."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from sparring.core.errors import UsageError
from sparring.data import episodes, files, hdf5
from sparring.data.batch import Batch, Fields, Selection, positions
from sparring.data.checks import Seed, check_int, generator
from sparring.data.moments import Moments, observations, require_observations
from sparring.data.ring import Columns, Ring
from sparring.store.atomic import StrPath

_MAX_ROWS = 2**62  # serials are int64


class Replay(ABC):
    """A ring of rows. A subclass says how likely each is to be drawn."""

    _SAMPLING: str  # its name in a file

    def __init__(self, capacity: int, *, standardise: bool = False, seed: Seed = None) -> None:
        self._ring = Ring(check_int("capacity", capacity))
        self._standardise = bool(standardise)
        self._moments: dict[str, Moments] = {}
        # A generator of its own, so that a saved buffer holds all that decides its draws.
        self._rng = np.random.default_rng(generator(seed).integers(2**63))
        self._sampled = 0

    @property
    def capacity(self) -> int:
        """The most rows that the buffer holds."""
        return self._ring.capacity

    @property
    def added(self) -> int:
        """The number of rows ever added, including those that have been overwritten."""
        return self._ring.added

    @property
    def sampled(self) -> int:
        """The number of rows ever sampled. Each step of a sequence counts."""
        return self._sampled

    def __len__(self) -> int:
        return self._ring.size

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} of {self.capacity:,} rows)"

    def add(self, rows: Fields) -> None:
        """Copy rows into the buffer. The first call fixes the fields, their shapes and dtypes."""
        self._ring.write(*self._checked(rows))

    def _checked(self, rows: Fields) -> tuple[Columns, int]:
        arrays, count = self._ring.checked(rows)
        if self._standardise and count and not self._ring.added:
            require_observations(arrays)
        return arrays, count

    def all(self) -> Batch:
        """Return a copy of the rows as they were added, oldest first."""
        parts = self._oldest_first()
        return Batch(
            {name: np.concatenate(parts[name], dtype=parts[name][0].dtype) for name in parts}
        )

    def __getitem__(self, rows: Selection) -> Batch:
        """A copy of some rows, where 0 is the oldest."""
        slots = (positions(rows, len(self)) + self._ring.oldest) % self.capacity
        return Batch._of(self._ring.take(slots), len(slots))

    def _oldest_first(self) -> dict[str, files.Parts]:
        older, newer = self._ring.since(0)
        return {name: (each[older], each[newer]) for name, each in self._ring.columns.items()}

    def statistics(self, field: str = "obs") -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and standard deviation of each entry of a field, over the stored rows.

        The deviation of a constant entry is given as 1.
        """
        if self._ring.columns[field].dtype.kind not in "biuf":
            raise UsageError(f"{field!r} does not hold real numbers, so it has no statistics.")
        if field not in self._moments:
            self._moments[field] = Moments(self._ring, field)
        mean, deviation = self._moments[field].current()
        return mean.copy(), deviation.copy()

    @abstractmethod
    def _draw(self, count: int) -> np.ndarray:
        """The slots of `count` independent draws."""

    @abstractmethod
    def _draw_among(self, slots: np.ndarray, count: int) -> np.ndarray:
        """The same, with all other slots ruled out."""

    def _sample(self, count: int, length: int | None) -> tuple[Columns, np.ndarray]:
        """The fields of the rows or sequences drawn, and the slot where each starts."""
        count = check_int("The number to sample", count)
        if not self._ring.added:
            raise UsageError("The buffer is empty. Add rows before sampling.")
        if length is None:
            slots = starts = self._draw(count)
        else:
            length = check_int("length", length)
            starts = self._draw_starts(count, length)
            slots = (starts[:, None] + np.arange(length)) % self.capacity
        fields = self._ring.take(slots)
        if self._standardise:
            self._standardise_observations(fields)
        self._sampled += slots.size
        return fields, starts

    def _draw_starts(self, count: int, length: int) -> np.ndarray:
        """Rejects draws that start no whole sequence, until a search of all rows is cheaper."""
        starts, tries = np.empty(0, np.intp), 2 * count
        while tries * length < len(self):
            starts = np.append(starts, self._valid_starts(self._draw(tries), length))
            if len(starts) >= count:
                return starts[:count]
            tries *= 4
        return self._draw_among(self._all_starts(length), count)

    def _valid_starts(self, starts: np.ndarray, length: int) -> np.ndarray:
        starts = starts[self._ring.serials(starts) + length <= self.added]
        slots = (starts[:, None] + np.arange(length)) % self.capacity
        breaks = episodes.is_boundary(
            self._ring.columns, slots[:, :-1].ravel(), slots[:, 1:].ravel()
        )
        return starts[~breaks.reshape(len(starts), length - 1).any(axis=1)]

    def _all_starts(self, length: int) -> np.ndarray:
        slots = np.arange(self._ring.oldest, self.added) % self.capacity
        first, stops = episodes.spans(self._ring.columns, slots)
        left = np.repeat(stops, stops - first) - np.arange(len(slots))
        if (longest := int(left.max())) < length:
            raise UsageError(
                f"The buffer holds no {length} steps in a row from one episode; the longest run "
                f"is {longest}. Lower length, or add each agent's steps together, in time order."
            )
        return slots[left >= length]

    def _standardise_observations(self, fields: Columns) -> None:
        for name, source in observations(fields).items():
            mean, deviation = self.statistics(source)
            dtype = fields[name].dtype if fields[name].dtype.kind == "f" else np.float32
            fields[name] = ((fields[name] - mean) / deviation).astype(dtype)

    def _saved_sampling(self) -> tuple[dict[str, Any], dict[str, files.Parts]]:
        """What a subclass adds to the file: header entries, and arrays."""
        return {}, {}

    def _restore_sampling(self, stored: files.Stored) -> None:  # noqa: B027
        """The reverse of `_saved_sampling`, once the rows are in place."""

    def save(self, path: StrPath) -> None:
        """Write the rows, counts, any priorities and the random generator to an HDF5 file."""
        state, extras = self._saved_sampling()
        state |= {
            "sampling": self._SAMPLING,
            "capacity": self.capacity,
            "standardise": self._standardise,
            "added": self.added,
            "sampled": self.sampled,
            "generator": self._rng.bit_generator.state,
        }
        files.write(path, "buffer", self._oldest_first(), state, extras)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a file that `save` wrote. Sampling continues exactly where it left off."""
        with hdf5.opened(path) as file:
            stored = files.Stored(path, file, ["buffer"])
            header = stored.header
            if header["sampling"] != cls._SAMPLING:
                raise UsageError(
                    f"{path} is a {header['sampling']} buffer, which {cls.__name__} cannot load. "
                    "Use the other buffer class, or read_batch for the rows alone."
                )
            capacity, added, sampled = _checked_counts(stored)
            if not isinstance(header["standardise"], bool):
                raise stored.damaged("its header is altered")
            buffer = cls(capacity, standardise=header["standardise"])
            buffer._rng.bit_generator.state = header["generator"]
            buffer._ring.added, buffer._sampled = added, sampled
            if stored.examples:
                buffer._ring.require_room(stored.examples)
                buffer._ring.allocate(stored.examples)
            for name, parts in buffer._oldest_first().items():
                stored.fill(name, parts)
            buffer._restore_sampling(stored)
            return buffer


def _checked_counts(stored: files.Stored) -> list[int]:
    counts = [stored.header[name] for name in ("capacity", "added", "sampled")]
    capacity, added, _ = counts
    if (
        not all(type(count) is int and 0 <= count < _MAX_ROWS for count in counts)
        or stored.rows != min(added, capacity)
        or bool(stored.rows) != bool(stored.examples)
        or not capacity
    ):
        raise stored.damaged("its counts do not match its rows")
    return counts


class ReplayBuffer(Replay):
    """A replay buffer that samples uniformly, and overwrites its oldest rows when it is full.

    `len` counts the stored rows, and `buffer[rows]` copies some of them, where 0 is the oldest.

    Args:
        capacity: The most rows that it holds.
        standardise: Standardise sampled observations with `statistics`. `next_obs` uses the
            statistics of `obs`.
        seed: An integer or a NumPy generator.
    """

    _SAMPLING = "uniform"

    def sample(self, count: int, *, length: int | None = None) -> Batch:
        """Sample `count` rows with replacement, or sequences shaped (count, length, ...)."""
        fields, starts = self._sample(count, length)
        return Batch._of(fields, len(starts))

    def _draw(self, count: int) -> np.ndarray:
        # Faster than `integers`, and uniform to within size / 2**53.
        return (self._rng.random(count) * self._ring.size).astype(np.intp)

    def _draw_among(self, slots: np.ndarray, count: int) -> np.ndarray:
        return self._rng.choice(slots, count)
