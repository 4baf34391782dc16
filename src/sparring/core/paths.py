"""From the name of a file or folder, as a user gave it, to a path that the system can look up."""

import contextlib
import os
from pathlib import Path

from sparring.core.errors import UsageError


def user_path(name: str | os.PathLike[str]) -> Path:
    """With `~` expanded. It need not exist."""
    if not isinstance(name, str | os.PathLike):
        raise UsageError(f"A file or folder is named by text or a Path, not by {name!r:.80}.")
    try:
        path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's raises on an unknown ~user)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            path.stat()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "It holds a character that no path can")
        raise UsageError(f"Cannot use {os.fspath(name)!r:.300} as a path: {cause}.") from None
    return path


def user_folder(name: str | os.PathLike[str]) -> Path:
    path = user_path(name)
    if not os.fspath(name):  # an unset shell variable, more likely than the current folder
        raise UsageError("The folder's name is empty. Name one, such as runs/first.")
    return path
