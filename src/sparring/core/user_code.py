"""Running users' code: redirecting its prints, and finding where it fails or hangs."""

import contextlib
import ctypes
import inspect
import re
import sys
import sysconfig
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_OURS = str(Path(__file__).parents[1])
_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<")
_STREAMS = ("stdout", "__stdout__", "stderr")


class HungError(Exception):
    """The game did not answer in time. The text says where it was."""


@contextlib.contextmanager
def prints_to(stream: Any) -> Iterator[None]:
    """Holds even for JaxMARL, whose import puts `sys.__stdout__` and `sys.__stderr__` back."""
    before = {name: getattr(sys, name) for name in _STREAMS}
    vars(sys).update(stdout=stream, __stdout__=stream)
    try:
        yield
    finally:
        vars(sys).update(before)


def run_with_timeout(steps: Iterator[None], timeout: float) -> None:
    """Run `steps` to its end, and raise what it raises, or HungError if one takes too long."""
    done = 0
    errors: list[BaseException] = []

    def run() -> None:
        nonlocal done
        try:
            for _ in steps:
                done += 1
        except SystemExit as error:
            errors.append(RuntimeError(f"it called exit({error.code!r})"))
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        before = -1
        while thread.is_alive():
            if done == before:
                raise HungError(where_now(thread))
            before = done
            thread.join(timeout)
    finally:
        interrupt(thread)
    if errors:
        raise errors[0]


def no_answer(timeout: float) -> str:
    """How every message about a hang ends."""
    return f"no answer in {timeout:g} seconds. If it is only slow, raise env.timeout."


def interrupt(thread: threading.Thread) -> None:
    """Raise SystemExit in it, or an endless loop would go on taking a core."""
    if thread.is_alive() and thread.ident:
        ident, stop = ctypes.c_ulong(thread.ident), ctypes.py_object(SystemExit)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, stop)


def is_library(file: str) -> bool:
    return file.startswith((_OURS, *_LIBRARIES))


def where(frames: traceback.StackSummary) -> str:
    """The innermost line of the user's own, or else of a library's."""
    theirs = [frame for frame in frames if not frame.filename.startswith(_OURS)]
    own = [frame for frame in theirs if not is_library(frame.filename)]
    return "".join(f" ({frame.filename}, line {frame.lineno})" for frame in (own or theirs)[-1:])


def where_defined(game: Any, member: str) -> str:
    """The line of the game's class that defines or sets `member`, or else the class's first."""
    defines = re.compile(rf"\s*(def {member}\(|(self\.)?{member}\s*(:.*)?=[^=])")
    places = []
    for owner in type(game).__mro__:
        with contextlib.suppress(OSError, TypeError):  # no source, as in a shell
            lines, first = inspect.getsourcelines(owner)
            found = [first + at for at, line in enumerate(lines) if member and defines.match(line)]
            places.append((not found, inspect.getfile(owner), found[0] if found else first))
    places.sort(key=lambda place: place[0])
    theirs = [place for place in places if not place[1].startswith(_OURS)]
    return "".join(f" ({file}, line {line})" for _, file, line in theirs[:1])


def where_now(thread: threading.Thread) -> str:
    frame = sys._current_frames().get(thread.ident or 0)
    return where(traceback.extract_stack(frame)) if frame else ""


def describe_error(error: BaseException) -> str:
    """An error's type, first line and place."""
    cause = ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])
    return f"{cause:.500}{where(traceback.extract_tb(error.__traceback__))}"
