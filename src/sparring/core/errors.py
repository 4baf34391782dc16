"""Errors whose message is meant for the user: the cause, then the mend."""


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
