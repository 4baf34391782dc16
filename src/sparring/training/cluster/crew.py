"""This process's lines to the others, and stopping them all when one is lost."""

import contextlib
import os
import queue
import threading
import time
import traceback
from collections.abc import Iterator
from typing import Any

from sparring.core.errors import TrainingError, command
from sparring.store.tensors import Arrays
from sparring.training.cluster.line import Line, Message, encode
from sparring.training.cluster.spec import Cluster

_GRACE_SECONDS = 1


class Crew:
    """The leader has a line to every follower, and a follower has one, to the leader."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.lines: dict[int, Line] = {}
        self.folder: str | None = None  # the run's, on the leader's machine
        self.signals: list[int] = []  # that followers have passed on
        self._inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._ending = threading.Lock()

    def add(self, process: int, line: Line) -> None:
        self.lines[process] = line
        line.listen(self._heard, lambda fate: self.abort(f"Process {process} {fate}."))

    def tell(self, kind: str, arrays: Arrays | None = None, **details: Any) -> None:
        encoded = encode(kind, arrays, **details)
        for line in list(self.lines.values()):
            line.send(encoded)

    def receive(self) -> Message:
        return self._inbox.get()

    def part(self) -> None:
        self._ending.acquire()  # for good: from here on, a silent line is no fault
        self._hang_up()

    def advice(self) -> str:
        if self.folder is None:
            return "Training had not begun. Start the same commands again."
        return (
            "The last checkpoint stands, on the machine of process 0. To go on, with or without "
            f"the other machines:\n  {command('resume', self.folder)}"
        )

    @contextlib.contextmanager
    def in_step(self) -> Iterator[None]:
        """Around work that all do together. If one fails in it, the rest would wait for ever."""
        try:
            yield
        except Exception as error:
            time.sleep(_GRACE_SECONDS)  # if a lost peer is the cause, its line says so better
            fault = f"Process {self.cluster.process_id} failed with {summary(error)}"
            self.abort(fault, preface=traceback.format_exc())
            threading.Event().wait()  # another thread is ending the process

    def abort(self, fault: str, code: int = TrainingError.exit_code, preface: str = "") -> None:
        """End every process, unless that is in hand.

        No exception would do: the main thread may be waiting in a collective, and JAX's exit
        handler would wait for the lost peer.
        """
        if not self._ending.acquire(blocking=False):
            return
        try:
            with contextlib.suppress(OSError):
                _last_words(f"{preface}Error: {fault} {self.advice()}\n")
            self.tell("abort", fault=fault, code=code)
            self._hang_up()
        finally:
            os._exit(code)

    def _heard(self, message: Message) -> None:
        if message.kind == "abort":
            self.abort(**message.details)
        elif message.kind == "signal":
            self.signals.append(message.details["number"])
        else:
            self._inbox.put(message)

    def _hang_up(self) -> None:
        lines = list(self.lines.values())
        for line in lines:
            line.hang_up()
        for line in lines:
            line.close(_GRACE_SECONDS)


def summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0].rstrip(".: ") + "."


def _last_words(text: str) -> None:
    os.write(2, (b"\n" if os.isatty(2) else b"") + text.encode(errors="backslashreplace"))
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):  # so that JAX's complaints about the same loss do not bury them
        os.dup2(nowhere, stream)
