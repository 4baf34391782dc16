"""Errors whose message is meant for the user: the cause, then the mend."""

import os
import shlex


class SparringError(Exception):
    """The command prints these without a traceback, and exits with `exit_code`."""

    exit_code = 1


class UsageError(SparringError, ValueError):
    """The caller asked for something that cannot work."""

    exit_code = 2


class DamagedFileError(UsageError):
    """A stored file is cut short, altered, or not one of ours."""


class TrainingError(SparringError, RuntimeError):
    """A run could not go on. Its last checkpoint is intact."""


class GameError(TrainingError):
    """The user's game or bot raised, hung, or broke its contract."""

    exit_code = 2


class SparringWarning(UserWarning):
    """The command prints these as one line, and goes on."""


def command(verb: str, path: str | os.PathLike[str], *more: str) -> str:
    """A command that can be pasted into a shell."""
    name = os.fspath(path)
    if name.startswith("-") or name == "random":  # which would be read as a flag, or as no run
        name = f"./{name}"
    return shlex.join(["sparring", verb, name, *more])
