"""The layout that batch and buffer files share: a dataset for each field, and a JSON header."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

import numpy as np

from sparring.core.errors import UsageError
from sparring.data import hdf5
from sparring.data.checks import TEXT
from sparring.store.atomic import StrPath
from sparring.store.damage import damaged
from sparring.store.formats import VERSIONS, check_version

Parts = Sequence[np.ndarray]  # one array, as pieces that lie end to end on axis 0

KINDS = ("batch", "buffer")

_HEADER = "#header"
_HEADER_BYTES = 1 << 24
_CHUNK_BYTES = 1 << 20
_CHARACTER: dict[str, np.dtype] = {"S": np.dtype(np.uint8), "U": np.dtype(np.uint32)}


def _dataset_name(key: str) -> str:
    """HDF5 gives `/`, `.` and the empty name meanings of its own; `#` begins our own names."""
    return {"": "%", ".": "%2E"}.get(key) or quote(key, safe=":", errors="surrogatepass")


def _as_numbers(array: np.ndarray) -> np.ndarray:
    """A view of text as character codes on one more axis, since HDF5 lacks NumPy's text type."""
    if array.dtype.kind not in TEXT:
        return array
    return array[..., None].view(_CHARACTER[array.dtype.kind].newbyteorder(array.dtype.byteorder))


def _chunk_rows(array: np.ndarray) -> int:
    return max(1, _CHUNK_BYTES // max(1, math.prod(array.shape[1:]) * array.itemsize))


def _blocks(parts: Parts) -> Iterator[tuple[slice, np.ndarray]]:
    """Small views with their places in the whole, so that no copy is ever large."""
    start = 0
    for part in map(_as_numbers, parts):
        step = 8 * _chunk_rows(part)
        for first in range(0, len(part) if part.size else 0, step):
            block = part[first : first + step]
            yield slice(start + first, start + first + len(block)), block
        start += len(part)


def _write_array(file: Any, name: str, parts: Parts) -> None:
    first, rows = _as_numbers(parts[0]), sum(map(len, parts))
    shape = (rows, *first.shape[1:])
    options = {}
    if math.prod(shape):
        chunks = math.ceil(rows / _chunk_rows(first))  # equal, as the last one is stored in full
        options = {"chunks": (math.ceil(rows / chunks), *shape[1:]), "fletcher32": True}
    dataset = file.create_dataset(name, shape, first.dtype, **options)
    for place, block in _blocks(parts):
        dataset[place] = block


def write(
    path: StrPath,
    kind: str,
    fields: Mapping[str, Parts],
    state: Mapping[str, Any] | None = None,
    extras: Mapping[str, Parts] | None = None,
) -> None:
    """`state` and `extras` are what a buffer keeps beside its rows."""
    types = {name: parts[0].dtype.str for name, parts in fields.items()}
    header = json.dumps({"fields": types, **(state or {})}).encode()
    # From 1.10 on, HDF5 checksums its own structures too.
    with hdf5.created(path, libver=("v110", "v110")) as file:
        file.attrs["format"] = np.bytes_(f"sparring.{kind}")
        file.attrs["format_version"] = VERSIONS[kind]
        _write_array(file, _HEADER, [np.frombuffer(header, np.uint8)])
        for name, parts in fields.items():
            _write_array(file, _dataset_name(name), parts)
        for name, parts in (extras or {}).items():
            _write_array(file, f"#{name}", parts)


def _attribute(file: Any, name: str) -> Any:
    """A number or a short text; None for anything whose size the file could choose."""
    if name not in file.attrs:
        return None
    stored = file.attrs.get_id(name)
    plain = stored.shape == () and stored.dtype.kind in "iuS" and stored.dtype.itemsize < 64
    return file.attrs[name].item() if plain else None


def kind_of(file: Any) -> str | None:
    mark = _attribute(file, "format")
    return next((kind for kind in KINDS if mark == f"sparring.{kind}".encode()), None)


class Stored:
    """One of our files, open under `hdf5.opened`."""

    def __init__(self, path: StrPath, file: Any, kinds: Sequence[str]) -> None:
        kind = kind_of(file)
        if kind is None:
            raise UsageError(
                f"{path} is from another program: it is not marked as a Sparring {kinds[0]}. "
                "If it is an ML-Agents buffer, use read_mlagents."
            )
        if kind not in kinds:
            raise UsageError(f"{path} is a {kind}, not a {kinds[0]}. read_batch gives its rows.")
        check_version(kind, _attribute(file, "format_version"), path)
        if file[_HEADER].nbytes > _HEADER_BYTES:
            raise damaged(path, "its header is too long")
        self._path, self._file = path, file
        self.header: dict[str, Any] = json.loads(file[_HEADER][()].tobytes())
        # No rows of each field, which gives its type and shape.
        self.examples = {name: self._example(name) for name in self.header["fields"]}
        lengths = {len(file[_dataset_name(name)]) for name in self.examples} or {0}
        if len(lengths) > 1:
            raise damaged(path, "its fields have different numbers of rows")
        self.rows: int = lengths.pop()

    def damaged(self, cause: str) -> UsageError:
        return damaged(self._path, cause)

    def _example(self, name: str) -> np.ndarray:
        dataset, dtype = self._file[_dataset_name(name)], np.dtype(self.header["fields"][name])
        shape = dataset.shape[1 : -1 if dtype.kind in TEXT else None]
        example = np.empty((0, *shape), dtype)
        numbers = _as_numbers(example)
        if (numbers.dtype, numbers.shape[1:]) != (dataset.dtype, dataset.shape[1:]):
            raise self.damaged(f"{name!r} is not of the type that its header gives")
        return example

    def fill(self, name: str, parts: Parts) -> None:
        dataset = self._file[_dataset_name(name)]
        for place, block in _blocks(parts):
            block[...] = dataset[place]

    def fields(self) -> dict[str, np.ndarray]:
        fields = {}
        for name, example in self.examples.items():
            fields[name] = np.empty((self.rows, *example.shape[1:]), example.dtype)
            self.fill(name, [fields[name]])
        return fields

    def extra(self, name: str) -> np.ndarray:
        return self._file[f"#{name}"][()]
