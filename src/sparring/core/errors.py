"""Errors whose message is meant for the user: the cause, then the fix."""

import os
import re
import shlex
import sys
from typing import Any

_WINDOWS = sys.platform == "win32"


class SparringError(Exception):
    """The base class of Sparring's errors. The command prints these without a traceback."""

    exit_code = 1
    """The command's exit code for this error."""


class UsageError(SparringError, ValueError):
    """An argument, a config or a file is invalid. This is also a `ValueError`."""

    exit_code = 2
    """The command's exit code for this error."""


class DamagedFileError(UsageError):
    """A stored file is cut short, altered, or not one of ours."""


class TrainingError(SparringError, RuntimeError):
    """A run could not continue. Its last checkpoint is intact."""


class GameError(TrainingError):
    """The user's game or bot raised, hung, or broke its contract."""

    exit_code = 2


class SparringWarning(UserWarning):
    """The command prints these as one line, and goes on."""


def require_types(kind: Any, wanted: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, kind):
            raise UsageError(f"{name} must be {wanted}, not {value!r:.80}.")


def command(verb: str, path: str | os.PathLike[str], *more: str) -> str:
    """A command that can be pasted into a shell."""
    name = os.fspath(path)
    if name.startswith("-") or name == "random":  # which would be read as a flag, or as no run
        name = f"./{name}"
    return " ".join(map(_quoted, ["sparring", verb, name, *more]))


def _quoted(word: str) -> str:
    if not _WINDOWS:
        return shlex.quote(word)
    if re.fullmatch(r"[\w.:/\\-][\w.:/\\@=+-]*", word):
        return word
    # Double quotes serve cmd and PowerShell. Backslashes before a quote would escape it.
    return '"' + re.sub(r'(\\*)("|\Z)', lambda end: end[1] * 2 + end[2] * 2, word) + '"'
