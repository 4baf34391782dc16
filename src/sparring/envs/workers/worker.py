"""Runs users' games and bots for the trainer, in a process of its own or else in a thread."""

import contextlib
import functools
import json
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from sparring.core.errors import SparringError
from sparring.core.settings import Settings
from sparring.core.spaces import EnvSpec
from sparring.envs.catalog import open_game
from sparring.envs.config import EnvConfig
from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.images import image_of
from sparring.envs.user_code import no_answer, where, where_now
from sparring.envs.workers.bots import Bot, BotInstances
from sparring.envs.workers.env_batch import Activity, EnvBatch, SerialEnvBatch
from sparring.envs.workers.messages import Connection, MessageKind
from sparring.envs.workers.processes import leave_with
from sparring.envs.workers.records import START
from sparring.envs.workers.step_writer import ContractError


class Job(Settings):
    spec: EnvSpec
    config: EnvConfig
    bots: tuple[str, ...]
    path: tuple[str, ...]  # the trainer's sys.path
    vector_form: str | None = None


class Worker:
    def __init__(
        self, connection: Connection, job: Job, factory: Callable[..., Any] | None = None
    ) -> None:
        self._connection, self._job = connection, job
        self._make = functools.partial(open_game, job.config, factory)
        self._activity = Activity(job.config.id)
        self._env_batches: dict[int, EnvBatch] = {}
        self._benches: dict[tuple[int, int], BotInstances] = {}
        self.is_busy = self._done = False

    def serve(self) -> None:
        """Answer until the trainer hangs up."""
        threading.Thread(
            target=self._watch, args=(threading.current_thread(),), daemon=True
        ).start()
        with contextlib.suppress(OSError):
            while True:
                kind, env_batch, body = self._connection.receive()
                self._connection.send(*self._reply(kind, env_batch, body))
        self._done = True
        self._connection.close()
        for each in self._env_batches.values():
            each.close()

    def _reply(self, kind: int, env_batch: int, body: bytes) -> tuple[MessageKind, int, Any]:
        activity = self._activity
        activity.subject, self.is_busy = self._job.config.id, True
        activity.calls += 1
        try:
            return MessageKind.ANSWER, env_batch, self._answer(kind, env_batch, body)
        except ContractError as violation:
            fault = f"{activity.subject} {violation}"
        except SparringError as error:
            fault = f"{activity.subject} failed {activity}. {error}"
        except BaseException as error:
            cause = traceback.format_exception_only(error)[0].strip()
            place = where(traceback.extract_tb(error.__traceback__))
            fault = f"{activity.subject} raised {cause:.500} {activity}{place}."
        finally:
            self.is_busy = False
        return MessageKind.ERROR, env_batch, fault.encode(errors="backslashreplace")

    def _answer(self, kind: int, env_batch: int, body: bytes) -> Any:
        if kind == MessageKind.STEP:
            return self._env_batches[env_batch].step(body).data
        if kind == MessageKind.START:
            return self._env_batch_for(env_batch, len(body) // START.itemsize).start(body).data
        if kind == MessageKind.DESCRIBE:
            return json.dumps(
                _described(self._env_batches[env_batch].games[0], *json.loads(body))
            ).encode()
        return self._bench_for(env_batch, kind - MessageKind.BOTS).answer(body).tobytes()

    def _bench_for(self, env_batch: int, role_number: int) -> BotInstances:
        if (env_batch, role_number) not in self._benches:
            spec = self._job.spec
            role = spec.roles[role_number]
            games = (
                self._env_batches[env_batch].games if env_batch in self._env_batches else {}
            )  # none of a JAX game
            dtypes = games[0].dtypes(role.seats[0]) if games else {}
            bench = BotInstances(self._bots, role, spec.movers(role), dtypes, self._activity)
            self._benches[env_batch, role_number] = bench
        return self._benches[env_batch, role_number]

    def _env_batch_for(self, number: int, size: int) -> EnvBatch:
        """A lone game may be drawn for a person, which a vector form cannot do."""
        spec, name = self._job.spec, self._job.vector_form
        env_batch = self._env_batches.get(number)
        if name and size > 1:
            from sparring.envs.workers.vector_env_batch import (
                VectorEnvBatch,  # which loads Gymnasium
            )

            env_batch = (
                env_batch
                if isinstance(env_batch, VectorEnvBatch)
                else VectorEnvBatch(spec, name, self._activity)
            )
        elif not isinstance(env_batch, SerialEnvBatch):
            env_batch = SerialEnvBatch(spec, self._make, self._activity)
        self._env_batches[number] = env_batch
        return env_batch

    @functools.cached_property
    def _bots(self) -> list[Bot]:
        return list(map(Bot, self._job.bots))

    def _watch(self, thread: threading.Thread) -> None:
        """Tell the trainer that a long batch is still moving, or where it is stuck."""
        timeout, activity = self._job.config.timeout, self._activity
        calls, since = -1, 0.0
        with contextlib.suppress(OSError):
            while not self._done:
                time.sleep(min(timeout / 4, 1))
                if activity.calls != calls or not self.is_busy:
                    calls, since = activity.calls, time.monotonic()
                if time.monotonic() - since > timeout:
                    fault = f"{activity.subject} hangs {activity}{where_now(thread)}: " + no_answer(
                        timeout
                    )
                    self._connection.send(
                        MessageKind.ERROR, 0, fault.encode(errors="backslashreplace")
                    )
                    return
                if self.is_busy:
                    self._connection.send(MessageKind.BUSY)


def _described(game: PythonEnv, question: str, *arguments: Any) -> Any:
    """For a person who plays it. Any other `question` is the name of one of the game's methods."""
    if question == "image":
        return image_of(game)
    if question == "action_names":
        seat, actions = arguments
        return [game.action_name(seat, action) for action in actions]
    return getattr(game, question)(*arguments)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # the trainer needs us to finish its round
    descriptor, parent = map(int, sys.argv[1:])
    threading.Thread(target=leave_with, args=(parent,), daemon=True).start()
    connection = Connection(socket.socket(fileno=descriptor))
    with contextlib.suppress(OSError):
        job = Job.model_validate_json(connection.receive()[2])
        sys.path[:] = job.path
        Worker(connection, job).serve()


if __name__ == "__main__":
    main()
