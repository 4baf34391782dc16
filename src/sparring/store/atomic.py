"""Atomic writes, which leave either the old file or the new one. Errors name the file."""

import contextlib
import os
import re
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]

_TEMPORARY = ".sparring-tmp"
_WINDOWS = sys.platform == "win32"
_PAUSES = tuple(0.01 * 2**n for n in range(10))  # ten seconds in all


def write_atomic(path: StrPath, data: bytes) -> None:
    """Replace `path` with `data`, durably. Its folder is made if need be."""
    with replacing(path) as file:
        file.write(data)


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A new file, which replaces `path` once the block has ended without an error."""
    path = Path(path)
    temporary = path.parent / f".{uuid.uuid4().hex}{_TEMPORARY}"
    try:
        with naming(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("x+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _once_closed(lambda: temporary.replace(path))
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
    _sync_folder(path.parent)


def append(path: Path, data: bytes) -> None:
    """Add `data` to the file, or on an error none of it. Only a kill can leave a part."""
    with naming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab", buffering=0) as file:
            length = file.tell()
            try:
                while data:
                    data = data[file.write(data) :]
            except OSError:
                file.truncate(length)
                raise


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put `path` in an OSError, which would name a temporary file, or on a full disk none."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def remove(path: Path) -> None:
    """Delete the file, if it is there."""
    _once_closed(lambda: path.unlink(missing_ok=True))


def files_named(folder: Path, pattern: str) -> list[Path]:
    """The files directly in `folder` whose whole name matches the regular expression, sorted.

    Use this to find files to delete: a glob would also match a user's `round-best.safetensors`.
    """
    paths = folder.iterdir() if folder.is_dir() else ()
    return sorted(path for path in paths if re.fullmatch(pattern, path.name) and path.is_file())


def remove_temporaries(folder: StrPath) -> None:
    """Delete what killed writers left directly in `folder`. No writer may be at work there."""
    for path in files_named(Path(folder), rf"\.[0-9a-f]{{32}}{re.escape(_TEMPORARY)}"):
        remove(path)


def _once_closed(change: Callable[[], object]) -> None:
    """Retry on Windows, which cannot replace or delete a file while a reader has it open."""
    for pause in _PAUSES if _WINDOWS else ():
        try:
            change()
            return
        except PermissionError:
            time.sleep(pause)
    change()


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut, where the system can: Windows and some mounts cannot."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
