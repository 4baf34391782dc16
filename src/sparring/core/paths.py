"""From the name of a file or folder, as a user gave it, to a path that the system can look up."""

import contextlib
import os
from pathlib import Path

from sparring.core.errors import UsageError


def user_path(name: str | os.PathLike[str]) -> Path:
    """With `~` expanded. It need not exist."""
    try:
        path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's raises on an unknown ~user)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            path.stat()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "It holds a character that no path can")
        raise UsageError(f"Cannot use {os.fspath(name)!r:.300} as a path: {cause}.") from None
    return path
