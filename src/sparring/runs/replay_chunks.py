"""A checkpoint's replay, as files named by their contents, so that only what changed is written."""

import hashlib
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sparring.agents.weights import Arrays
from sparring.runs.folder import CHUNK_FILE
from sparring.store.atomic import files_named, remove
from sparring.store.damage import reading
from sparring.store.tensors import read_tensors, write_tensors

# For each ring, its columns' shapes and dtypes, and where each chunk belongs.
Manifest = dict[str, Any]

_REPLAY = "/replay/"
_COLUMN = re.compile(f"(.*{_REPLAY}ring/slots)/(.*)")  # arrays of [members, capacity, ...]
_CHUNK_BYTES = 2**20
_MOST_CHUNKS = 256  # for each ring and member


def chunks_in(manifest: Manifest) -> set[str]:
    return {name for ring in manifest.values() for *_, name in ring["chunks"]}


class Chunks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, arrays: Arrays, stored: Collection[str]) -> tuple[Arrays, Manifest]:
        """Write the rings' chunks that are not `stored`. Also returns the other arrays."""
        rest, manifest = {}, {}
        rings: dict[str, Arrays] = {}
        for name, array in arrays.items():
            if found := _COLUMN.fullmatch(name):
                rings.setdefault(found[1], {})[found[2]] = array
            else:
                rest[name] = array
        for ring, columns in rings.items():
            chunks = []
            for member, start, chunk in _split(columns):
                chunks.append((member, start, name := _digest(chunk)))
                if name not in stored:
                    write_tensors(self._path(name), "chunk", chunk, {})
            forms = {name: (array.shape, array.dtype.name) for name, array in columns.items()}
            manifest[ring] = {"columns": forms, "chunks": chunks}
        return rest, manifest

    def read(self, manifest: Manifest) -> Arrays:
        arrays = _blank(manifest)
        for ring, listed in manifest.items():
            for member, start, name in listed["chunks"]:
                with reading(self._path(name)):
                    for column, rows in read_tensors(self._path(name), "chunk")[0].items():
                        arrays[f"{ring}/{column}"][member, start : start + len(rows)] = rows
        return arrays

    def keep_only(self, names: Collection[str]) -> None:
        for path in files_named(self._folder, CHUNK_FILE):
            if path.stem.removeprefix("chunk-") not in names:
                remove(path)

    def _path(self, name: str) -> Path:
        return self._folder / f"chunk-{name}.safetensors"


def with_empty_replay(arrays: Arrays, manifest: Manifest) -> Arrays:
    rings = tuple(ring.removesuffix("ring/slots") for ring in manifest)
    emptied = {name: np.zeros_like(arrays[name]) for name in arrays if name.startswith(rings)}
    return arrays | emptied | _blank(manifest)


def _blank(manifest: Manifest) -> Arrays:
    return {
        f"{ring}/{column}": np.zeros(shape, dtype)
        for ring, listed in manifest.items()
        for column, (shape, dtype) in listed["columns"].items()
    }


def _split(columns: Arrays) -> Iterator[tuple[int, int, Arrays]]:
    """Each member's slots in chunks, except those that hold only zeros."""
    members, capacity = next(iter(columns.values())).shape[:2]
    row_bytes = sum(array[0, 0].nbytes for array in columns.values())
    rows = max(_CHUNK_BYTES // row_bytes, -(-capacity // _MOST_CHUNKS))
    for member in range(members):
        for start in range(0, capacity, rows):
            chunk = {name: array[member, start : start + rows] for name, array in columns.items()}
            if any(array.any() for array in chunk.values()):
                yield member, start, chunk


def _digest(chunk: Arrays) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(chunk.items()):
        digest.update(repr((name, array.shape, array.dtype.name)).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()[:32]
