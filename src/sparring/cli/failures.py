"""How a command ends when it does not succeed: the message and the exit code."""

import contextlib
import errno
import os
import sys
import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

from sparring.core.errors import SparringError, SparringWarning, UsageError, command
from sparring.core.memory import explaining_exhaustion
from sparring.core.text import write_lines
from sparring.training.interrupts import Interrupted

_BROKEN_PIPE = 141  # the usual exit code after SIGPIPE
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Only a bug in Sparring, or in a game's own code, gets a traceback."""
    try:
        with _plain_warnings(), explaining_exhaustion():
            yield
    except SparringError as error:
        _exit(error.exit_code, f"Error: {error}")
    except Interrupted as stop:
        _exit(stop.exit_code, f"{stop} To continue:\n  {command('resume', stop.folder)}")
    except BrokenPipeError:
        _discard_output()
        sys.exit(_BROKEN_PIPE)
    except OSError as error:
        if error.filename and error.errno in _DISK_FULL:
            _exit(
                SparringError.exit_code,
                f"Error: Cannot write {error.filename}: {error.strerror}. Free some disk space "
                "first.",
            )
        if error.filename:  # a path that cannot be read, or whose name is too long
            _exit(UsageError.exit_code, f"Error: cannot use {error.filename}: {error.strerror}.")
        _discard_output()
        _exit(SparringError.exit_code, f"Error: {error.strerror or error}.")


@contextlib.contextmanager
def _plain_warnings() -> Iterator[None]:
    """Show each of Sparring's warnings once, without the line of source that raised it."""
    shown, show_other = set(), warnings.showwarning

    def show(message: Any, category: type[Warning], *where: Any) -> None:
        if not issubclass(category, SparringWarning):
            show_other(message, category, *where)
        elif str(message) not in shown:
            shown.add(str(message))
            write_lines([f"Warning: {message}"], sys.stderr)

    with warnings.catch_warnings(action="always", category=SparringWarning):
        warnings.showwarning = show  # type: ignore[assignment]
        yield


def _exit(code: int, message: str) -> NoReturn:
    with contextlib.suppress(OSError):
        write_lines(message.split("\n"), sys.stderr)
    sys.exit(code)


def _discard_output() -> None:
    """Python flushes stdout as it exits, and would report the same failure again."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
