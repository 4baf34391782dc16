"""Messages between the trainer and a worker: a kind, a batch number, and bytes."""

import socket
import struct
import threading
from enum import IntEnum
from typing import Any

_HEADER = struct.Struct("<BiQ")


class MessageKind(IntEnum):
    START, STEP, DESCRIBE, SEARCH = 0, 1, 2, 3
    ANSWER, BUSY, ERROR = 4, 5, 6
    BOTS = 7  # plus the number of their role


class Connection:
    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._reader = connection, connection.makefile("rb")
        self._sending = threading.Lock()

    def send(self, kind: int, batch: int = 0, body: Any = b"") -> None:
        body = bytes(body)
        with self._sending:
            self._connection.sendall(_HEADER.pack(kind, batch, len(body)) + body)

    def receive(self) -> tuple[int, int, bytes]:
        kind, batch, size = _HEADER.unpack(self._read(_HEADER.size))
        return kind, batch, self._read(size)

    def close(self) -> None:
        self._reader.close()
        self._connection.close()

    def _read(self, size: int) -> bytes:
        if len(data := self._reader.read(size)) < size:
            raise ConnectionResetError
        return data
