"""Flat HDF5 files: written atomically, and validated before any array is read."""

import contextlib
import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sparring.core.errors import DamagedFileError, UsageError
from sparring.data.checks import NUMBERS, require_memory
from sparring.data.deferred_errors import deferring_errors
from sparring.store.atomic import StrPath, replacing
from sparring.store.damage import damaged, reading

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_ADVICE = "Read it in parts with h5py."

# HDF5's numbers for its filters. Any other would make it search for a plug-in to run.
_GZIP, _SHUFFLE, _CHECKSUM = 1, 2, 3


@contextlib.contextmanager
def created(path: StrPath, **options: Any) -> Iterator[Any]:
    """A new h5py file, which replaces `path` once the block has ended without an error."""
    import h5py

    with (
        replacing(path) as stream,
        deferring_errors(stream) as guarded,
        h5py.File(guarded, "w", **options) as file,
    ):
        yield file


@contextlib.contextmanager
def opened(path: StrPath) -> Iterator[Any]:
    """An h5py file that holds only plain arrays, which are all inside it and fit in memory."""
    import h5py

    with reading(path), Path(path).open("rb") as stream:
        start = stream.read(len(_SIGNATURE))
        if not _SIGNATURE.startswith(start):
            raise DamagedFileError(f"{path} is not an HDF5 file, so it holds no batch or buffer.")
        try:
            with h5py.File(stream, "r") as file:
                _validate(path, file)
                yield file
        except MemoryError as error:  # under a limit on the process
            raise UsageError(f"{path} needs more memory than is available. {_ADVICE}") from error
        except (OSError, RuntimeError, OverflowError, zlib.error) as error:
            short = "truncated" in str(error) or len(start) < len(_SIGNATURE)
            cause = "it is cut short" if short else "it is altered or cut short"
            raise damaged(path, cause) from error


def foreign(path: StrPath, sign: str) -> DamagedFileError:
    return DamagedFileError(
        f"{path} is from another program: {sign}. Read its arrays with h5py, and make a Batch."
    )


def _validate(path: StrPath, file: Any) -> None:
    datasets = {name: _plain_dataset(path, file, name) for name in file}
    # A chunk is unpacked whole, however little of it the array uses.
    largest_chunk = max(map(_chunk_bytes, datasets.values()), default=0)
    declared = sum(map(_declared_bytes, datasets.values()))
    require_memory(path, declared + 2 * largest_chunk, _ADVICE)
    for name, dataset in datasets.items():
        _validate_storage(path, name, dataset)


def _plain_dataset(path: StrPath, file: Any, name: str) -> Any:
    import h5py

    def outside(how: str) -> UsageError:
        return UsageError(
            f"{path} is refused: {name!r} {how}, and links are never followed. "
            "Write the file again with the data inside it."
        )

    link = file.get(name, getlink=True)
    if isinstance(link, h5py.SoftLink):
        raise outside("is a soft link")
    if not isinstance(link, h5py.HardLink):
        raise outside("links to another file")
    dataset = file[name]
    if not isinstance(dataset, h5py.Dataset):
        raise foreign(path, f"{name!r} is not an array")
    if dataset.is_virtual:
        raise outside("is a virtual dataset, which links to other files")
    if dataset.external:
        raise outside("is stored in another file")
    if dataset.dtype.kind not in NUMBERS:
        raise foreign(path, f"{name!r} holds objects, variable-length values or other non-numbers")
    if not dataset.shape:
        raise foreign(path, f"{name!r} has no rows")
    return dataset


def _declared_bytes(dataset: Any) -> int:
    """At least one a row, since rows of width 0 still have to be numbered."""
    return max(math.prod(dataset.shape) * dataset.dtype.itemsize, dataset.shape[0])


def _chunk_bytes(dataset: Any) -> int:
    return math.prod(dataset.chunks or (0,)) * dataset.dtype.itemsize


def _validate_storage(path: StrPath, name: str, dataset: Any) -> None:
    """HDF5 reads what was never written as zeros, and inflates a chunk without any limit."""
    layout = dataset.id.get_create_plist()
    filters = [layout.get_filter(index)[0] for index in range(layout.get_nfilters())]
    if filters != [each for each in (_SHUFFLE, _GZIP, _CHECKSUM) if each in filters]:
        raise foreign(path, f"{name!r} is compressed with something other than gzip")
    if not dataset.size:
        return
    if dataset.chunks:
        grid = zip(dataset.shape, dataset.chunks, strict=True)
        written = dataset.id.get_num_chunks() >= math.prod(-(-size // step) for size, step in grid)
    else:
        written = dataset.id.get_storage_size() >= dataset.nbytes
    if not written:
        raise damaged(path, f"part of {name!r} was never written")
    if _GZIP in filters:
        chunks: list[Any] = []
        dataset.id.chunk_iter(chunks.append)
        size, file_size = _chunk_bytes(dataset), dataset.file.id.get_filesize()
        for chunk in chunks:
            if chunk.size > file_size:
                raise damaged(path, "it is cut short")
            skipped, packed = dataset.id.read_direct_chunk(chunk.chunk_offset)
            if skipped >> filters.index(_GZIP) & 1:
                continue
            if len(zlib.decompressobj().decompress(packed, size + 1)) != size:
                raise damaged(path, f"{name!r} does not unpack to the size that it declares")
