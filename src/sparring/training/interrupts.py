"""Ctrl-C and SIGTERM wait for the end of the round, as the state is donated until then."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any


class Interrupted(KeyboardInterrupt):
    """The run stopped on request, with a checkpoint written."""

    def __init__(self, signal_number: int, folder: Path) -> None:
        super().__init__(f"Stopped, with a checkpoint written in {folder}.")
        self.exit_code, self.folder = 128 + signal_number, folder


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yields the list of signals received. A second Ctrl-C ends the process at once."""
    received: list[int] = []

    def record(number: int, frame: Any) -> None:
        if number == signal.SIGINT and received:
            os._exit(128 + number)  # as safe as kill -9: the last checkpoint is intact
        received.append(number)

    with handling_signals(record):
        yield received


@contextlib.contextmanager
def handling_signals(handler: Any) -> Iterator[None]:
    """Ctrl-C and SIGTERM go to `handler`. Only the main thread can arrange that."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
