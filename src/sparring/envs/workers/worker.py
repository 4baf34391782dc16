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
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.settings import Settings
from sparring.core.spaces import EnvSpec
from sparring.core.user_code import no_answer, where, where_now
from sparring.envs.catalog import make_declared, open_game
from sparring.envs.config import EnvConfig
from sparring.envs.programs.command import names_program
from sparring.envs.programs.games import ProgramGame, open_program
from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.images import image_of
from sparring.envs.workers.bots import Bot, BotInstances
from sparring.envs.workers.copied_games import REQUEST, CopiedGames
from sparring.envs.workers.env_batch import Activity, EnvBatch, SerialEnvBatch
from sparring.envs.workers.messages import Connection, MessageKind
from sparring.envs.workers.processes import exit_with
from sparring.envs.workers.program_env_batch import ProgramEnvBatch
from sparring.envs.workers.records import START
from sparring.envs.workers.step_writer import ContractError

if TYPE_CHECKING:
    from sparring.envs.contract import Env
    from sparring.envs.workers.jax_states import StateBytes


class Job(Settings):
    spec: EnvSpec
    config: EnvConfig
    bots: tuple[str, ...]
    path: tuple[str, ...]  # the trainer's sys.path
    is_vector: bool = False
    sends_states: bool = False  # of a JAX game, to its bots


class Worker:
    def __init__(
        self, connection: Connection, job: Job, factory: Callable[..., Any] | None = None
    ) -> None:
        self._connection, self._job = connection, job
        self._make = functools.partial(open_game, job.config, factory)
        self._activity = Activity(job.config.id)
        self._env_batches: dict[int, EnvBatch] = {}
        self._instances: dict[tuple[int, int], BotInstances] = {}
        self._program: ProgramGame | None = None
        self.is_busy = self._done = False

    def serve(self) -> None:
        """Answer until the trainer disconnects."""
        threading.Thread(
            target=self._watch, args=(threading.current_thread(),), daemon=True
        ).start()
        with contextlib.suppress(OSError):
            while True:
                self._connection.send(*self._reply(*self._connection.receive()))
        self._done = True
        self._connection.close()
        for each in self._env_batches.values():
            each.close()
        if self._program:
            self._program.close()

    def _reply(self, kind: int, batch: int, body: bytes) -> tuple[MessageKind, int, Any]:
        activity = self._activity
        activity.subject, self.is_busy = self._job.config.id, True
        activity.calls += 1
        try:
            return MessageKind.ANSWER, batch, self._answer(kind, batch, body)
        except ContractError as error:
            return self._error(str(error))
        except SparringError as error:
            return self._error(f"failed {activity}. {error}")
        except BaseException as error:
            cause = traceback.format_exception_only(error)[0].strip()
            place = where(traceback.extract_tb(error.__traceback__))
            return self._error(f"raised {cause:.500} {activity}{place}.")
        finally:
            self.is_busy = False

    def _error(self, text: str) -> tuple[MessageKind, int, bytes]:
        message = f"{self._activity.subject} {text}"
        return MessageKind.ERROR, 0, message.encode(errors="backslashreplace")

    def _answer(self, kind: int, batch: int, body: bytes) -> Any:
        if kind == MessageKind.STEP:
            return self._env_batches[batch].step(body).data
        if kind == MessageKind.START:
            return self._env_batch(batch, np.frombuffer(body, START)).start(body).data
        if kind == MessageKind.SEARCH:
            requests = np.frombuffer(body, REQUEST)
            return self._copies.answer(self._env_batches[batch].games, requests).tobytes()
        if kind == MessageKind.DESCRIBE:
            game = self._env_batches[batch].games[0]
            return json.dumps(_describe(game, *json.loads(body))).encode()
        games = self._env_batches[batch].games if batch in self._env_batches else {}
        return self._bot_instances(batch, kind - MessageKind.BOTS).answer(body, games).tobytes()

    def _bot_instances(self, batch: int, role_number: int) -> BotInstances:
        if (batch, role_number) not in self._instances:
            role, states = self._job.spec.roles[role_number], self._states
            self._instances[batch, role_number] = BotInstances(
                self._bots, role, self._activity, states
            )
        return self._instances[batch, role_number]

    @functools.cached_property
    def _states(self) -> "StateBytes | None":
        if not self._job.sends_states:
            return None
        from sparring.envs.workers.jax_states import StateBytes  # which loads JAX

        return StateBytes(cast("Env", make_declared(self._job.config)))

    def _env_batch(self, batch: int, rows: np.ndarray) -> EnvBatch:
        """A person, a bot or a search may need one game on its own, to see it or to copy it."""
        spec, batches, is_training = self._job.spec, self._env_batches, rows["autoreset"][0]
        may_copy = self._job.bots or (spec.perfect_information and spec.can_copy)
        if names_program(self._job.config.id):
            self._program = self._program or open_program(self._job.config)
            if batch not in batches:
                batches[batch] = ProgramEnvBatch(spec, self._program.another, self._activity)
        elif self._job.is_vector and (is_training or (len(rows) > 1 and not may_copy)):
            from sparring.envs.workers.vector_env_batch import VectorEnvBatch  # loads Gymnasium

            if not isinstance(batches.get(batch), VectorEnvBatch):
                batches[batch] = VectorEnvBatch(spec, self._make, self._activity)
        elif not isinstance(batches.get(batch), SerialEnvBatch):
            batches[batch] = SerialEnvBatch(spec, self._make, self._activity)
        return batches[batch]

    @functools.cached_property
    def _copies(self) -> CopiedGames:
        return CopiedGames(self._job.spec, self._activity)

    @functools.cached_property
    def _bots(self) -> list[Bot]:
        return list(map(Bot, self._job.bots))

    def _watch(self, thread: threading.Thread) -> None:
        """Tell the trainer that a long batch is making progress, or where it is stuck."""
        timeout, activity = self._job.config.timeout, self._activity
        # A program's own watch comes first, as it can quote what the program printed.
        limit = timeout + 5 * names_program(self._job.config.id)
        calls, since = -1, 0.0
        with contextlib.suppress(OSError):
            while not self._done:
                time.sleep(min(timeout / 4, 1))
                if activity.calls != calls or not self.is_busy:
                    calls, since = activity.calls, time.monotonic()
                if time.monotonic() - since > limit:
                    text = f"hangs {activity}{where_now(thread)}: {no_answer(timeout)}"
                    self._connection.send(*self._error(text))
                    return
                if self.is_busy:
                    self._connection.send(MessageKind.BUSY)


def _describe(game: PythonEnv, question: str, *arguments: Any) -> Any:
    """For `play`. Any other `question` is the name of one of the game's methods."""
    if question == "image":
        return image_of(game)
    if question == "action_names":
        seat, actions = arguments
        return [game.action_name(seat, action) for action in actions]
    return getattr(game, question)(*arguments)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # the trainer needs us to finish its round
    descriptor, parent = map(int, sys.argv[1:])
    threading.Thread(target=exit_with, args=(parent,), daemon=True).start()
    connection = Connection(socket.socket(fileno=descriptor))
    with contextlib.suppress(OSError):
        job = Job.model_validate_json(connection.receive()[2])
        sys.path[:] = job.path
        Worker(connection, job).serve()


if __name__ == "__main__":
    main()
