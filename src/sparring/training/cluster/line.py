"""Messages between two processes, over a socket that each end keeps alive."""

import contextlib
import queue
import socket
import struct
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from sparring.core.errors import DamagedFileError
from sparring.store.tensors import Arrays, Meta, pack, unpack

SILENCE_SECONDS = 20  # after which the other end counts as lost

_BEAT_SECONDS = 1
_MARK = b"SPAR"
_HEADER = struct.Struct("<4sQ")  # the mark, then the length of what follows
_BEAT = _HEADER.pack(_MARK, 0)
_CHUNK = 1 << 20


class Message(NamedTuple):
    kind: str
    details: Meta
    arrays: Arrays


class LineError(Exception):
    """What became of the other end, as the rest of a sentence about it."""


def encode(kind: str, arrays: Arrays | None = None, **details: Any) -> bytes:
    body = pack(arrays or {}, {"kind": kind, "details": details})
    return _HEADER.pack(_MARK, len(body)) + body


class Line:
    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(_BEAT_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.own_host: str = connection.getsockname()[0]
        self._socket = connection
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._start(self._write)

    def send(self, encoded: bytes) -> None:
        """Never blocks, so a signal handler may call it, and a hung peer delays nobody."""
        self._outbox.put(encoded)

    def receive(self, patience: int = SILENCE_SECONDS) -> Message:
        size = 0
        while not size:
            mark, size = _HEADER.unpack(self._read(_HEADER.size, patience))
            if mark != _MARK:
                raise LineError("does not answer as Sparring does")
        try:
            arrays, meta = unpack(self._read(size, patience))
        except DamagedFileError:
            raise LineError("sent a damaged message") from None
        return Message(meta["kind"], meta["details"], arrays)

    def listen(self, heard: Callable[[Message], None], lost: Callable[[str], None]) -> None:
        """Receive in the background, until the other end hangs up or is lost."""

        def listen() -> None:
            try:
                while (message := self.receive()).kind != "bye":
                    heard(message)
            except LineError as error:
                lost(str(error))

        self._start(listen)

    def hang_up(self) -> None:
        self._outbox.put(encode("bye"))
        self._outbox.put(None)

    def close(self, seconds: float) -> None:
        """Waits a little for both ends to have hung up, as closing can discard unread messages."""
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join(seconds)
        self._socket.close()

    def _start(self, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _read(self, size: int, patience: int) -> bytes:
        # Silence is counted in beats, not by the clock, so a job suspended as a whole goes on.
        chunks, missed = [], 0
        while size:
            try:
                chunk = self._socket.recv(min(size, _CHUNK))
            except TimeoutError:
                missed += 1
                if missed * _BEAT_SECONDS < patience:
                    continue
                raise LineError(f"has not answered for {patience} seconds") from None
            except OSError:
                chunk = b""
            if not chunk:
                raise LineError("has died or lost its connection")
            chunks.append(chunk)
            size, missed = size - len(chunk), 0
        return b"".join(chunks)

    def _write(self) -> None:
        with contextlib.suppress(OSError):  # the reader reports a broken line
            while (data := self._next_to_send()) is not None:
                rest = memoryview(data)
                while rest:
                    with contextlib.suppress(TimeoutError):
                        rest = rest[self._socket.send(rest[:_CHUNK]) :]

    def _next_to_send(self) -> bytes | None:
        try:
            return self._outbox.get(timeout=_BEAT_SECONDS)
        except queue.Empty:
            return _BEAT
