"""The trainer's side of its workers: splitting a batch among them, and noticing when one fails."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from importlib.machinery import PathFinder
from typing import Any

import numpy as np

from sparring.core.cores import core_count
from sparring.core.errors import GameError
from sparring.core.spaces import EnvSpec
from sparring.core.user_code import interrupt, no_answer
from sparring.envs.config import EnvConfig
from sparring.envs.workers import processes
from sparring.envs.workers.messages import Connection, MessageKind
from sparring.envs.workers.worker import Job, Worker

_GRACE = 10.0  # seconds, beyond `env.timeout`, for a worker to start or to say where it hangs
_CLOSING = 2.0


class _WorkerHandle:
    """One worker. Without a `factory`, and unless `env.workers` is 0, it is a process."""

    def __init__(self, job: Job, factory: Callable[..., Any] | None) -> None:
        near, far = socket.socketpair()
        near.settimeout(job.config.timeout + _GRACE)
        self.connection, self.lock, self._config = Connection(near), threading.Lock(), job.config
        self._process: subprocess.Popen | None = None
        if factory or job.config.workers == 0:
            self._worker = Worker(Connection(far), job, factory)
            self._thread = threading.Thread(target=self._worker.serve, daemon=True)
            self._thread.start()
            return
        with far:
            self._process = processes.start(Worker.__module__, far, job.path)
        self.connection.send(MessageKind.START, 0, job.model_dump_json().encode())

    def answer(self) -> bytes:
        kind = int(MessageKind.BUSY)
        while kind == MessageKind.BUSY:
            kind, _, body = self.connection.receive()
        if kind == MessageKind.ERROR:
            raise GameError(body.decode())
        return body

    def explain(self, error: OSError) -> GameError:
        who = f"{self._config.id}, or a bot that plays it,"
        if isinstance(error, TimeoutError):
            return GameError(f"{who} hangs in native code: {no_answer(self._config.timeout)}")
        code = self._wait()
        cause = f"signal {signal.strsignal(-code)}" if code and code < 0 else f"exit code {code}"
        return GameError(f"{who} ended its process ({cause}).")

    def stop(self, graceful: bool) -> None:
        if self._process is None:
            self._thread.join(_CLOSING * graceful)
            if self._worker.is_busy:
                interrupt(self._thread)
            return
        if graceful:
            self._wait()
        processes.kill(self._process.pid)
        self._process.wait()

    def _wait(self) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(_CLOSING) if self._process else None
        return None


class WorkerPool:
    """Each of `devices` callers has workers of its own, so that none waits for another.

    Batches of games are numbered, and each belongs to the caller `batch % devices`.
    """

    def __init__(
        self,
        spec: EnvSpec,
        config: EnvConfig,
        factory: Callable[..., Any] | None,
        bots: tuple[str, ...],
        devices: int,
        is_vector: bool = False,
        sends_states: bool = False,
    ) -> None:
        path = tuple(map(os.path.abspath, sys.path))
        self._job = Job(
            spec=spec,
            config=config,
            bots=bots,
            path=path,
            is_vector=is_vector,
            sends_states=sends_states,
        )
        self._factory = None if factory and _is_importable(factory, config.id) else factory
        self._devices = devices
        workers = core_count() if config.workers == "auto" else config.workers
        self._size = 1 if self._factory else max(workers, 1)
        self._workers: dict[int, _WorkerHandle] = {}
        self._starting = threading.Lock()
        self.error: BaseException | None = None

    def ask(self, kind: int, batch: int, rows: np.ndarray, split: bool = True) -> bytes:
        """Split the rows among the workers, always in the same way, and join the answers."""
        shares = self._shares(batch, len(rows) if split else 1)
        parts = [rows[first:last] for _, first, last in shares] if split else [rows]
        return self._exchange(kind, batch, [worker for worker, _, _ in shares], parts)

    def ask_holders(self, kind: int, batch: int, rows: np.ndarray, games: int) -> bytes:
        """Send each row to the worker that holds its `game`, one of so many and in rising order.

        A worker gets its own number for that game.
        """
        workers, parts = [], []
        for worker, first, last in self._shares(batch, games):
            part = rows[(first <= rows["game"]) & (rows["game"] < last)]
            if len(part):
                part["game"] -= first
                workers.append(worker)
                parts.append(part)
        return self._exchange(kind, batch, workers, parts)

    def _shares(self, batch: int, games: int) -> list[tuple[_WorkerHandle, int, int]]:
        """The workers of a batch, each with the start and end of its games."""
        own = range(batch % self._devices % self._size, self._size, self._devices)[:games]
        return [
            (self._worker(number), at * games // len(own), (at + 1) * games // len(own))
            for at, number in enumerate(own)
        ]

    def _exchange(
        self, kind: int, batch: int, workers: list[_WorkerHandle], parts: list[np.ndarray]
    ) -> bytes:
        # Callers who share a worker have only that one, so its lock is enough.
        with workers[0].lock:
            try:
                for worker, part in zip(workers, parts, strict=True):
                    worker.connection.send(kind, batch, part.tobytes())
                answers = []
                for worker in workers:
                    answers.append(worker.answer())
            except OSError as error:
                raise worker.explain(error) from None
        return b"".join(answers)

    def close(self) -> None:
        workers, self._workers = list(self._workers.values()), {}
        for worker in workers:
            worker.connection.close()
        for worker in workers:
            worker.stop(graceful=self.error is None)

    def _worker(self, number: int) -> _WorkerHandle:
        if number not in self._workers:
            with self._starting:
                if number not in self._workers:
                    self._workers[number] = _WorkerHandle(self._job, self._factory)
        return self._workers[number]


def _is_importable(factory: Callable[..., Any] | None, name: str) -> bool:
    """Whether another process can find the factory by its name, `module:function`."""
    module, _, function = name.rpartition(":")
    if module == "__main__" or getattr(sys.modules.get(module), function, None) is not factory:
        return False
    return PathFinder.find_spec(module.partition(".")[0]) is not None
