"""A program's games as plain games, so that they get the same inference, checks and messages."""

import inspect
import itertools
import re
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from pydantic_core import to_json

from sparring.core.errors import GameError
from sparring.core.text import printable
from sparring.envs.arguments import checked
from sparring.envs.config import EnvConfig
from sparring.envs.programs.command import absolute_command, words_of
from sparring.envs.programs.process import Process, quoted
from sparring.envs.programs.protocol import Call, Program
from sparring.envs.python.contract import StepResult
from sparring.envs.python.plain_adapter import PlainGame
from sparring.envs.python.plain_values import MemberError

_IN_PLAY = {"to_move", "legal", "observe"}
_JSON_WORDS = {"None": "null", "True": "true", "False": "false"}


def open_program(config: EnvConfig) -> "ProgramGame":
    """Starts the program, which ends when this game is closed."""
    try:
        process = Process(words_of(absolute_command(config.id)), config.timeout)
        return first_game(Program(process, config.kwargs), config)
    except GameError as error:
        raise GameError(f"{config.id}: {error}") from None


def first_game(program: Program, config: EnvConfig) -> "ProgramGame":
    try:
        any_value = inspect.Parameter("any", inspect.Parameter.KEYWORD_ONLY, default=None)
        names = map(printable, program.greeting.kwargs)
        checked(config.id, config.kwargs, dict.fromkeys(names, any_value))
        return ProgramGame(RemoteGame(_Moves(program)))
    except BaseException:
        program.close()
        raise


class _Moves:
    """The resets and steps of a program's games wait here, to be sent in one message."""

    def __init__(self, program: Program) -> None:
        self.program, self.numbers = program, itertools.count()
        self.calls: list[Call] = []
        self.positions: dict[int, Any] = {}  # by game

    def send(self) -> None:
        for call, answer in zip(self.calls, self.program.ask(self.calls), strict=True):
            self.positions[call[1]] = answer
        self.calls = []


class RemoteGame:
    """A plain game's members, answered by one of a program's games."""

    def __init__(self, moves: _Moves) -> None:
        self.moves, self._number = moves, next(moves.numbers)
        greeting = moves.program.greeting
        self.seats, self.actions = greeting.seats, greeting.actions
        self.perfect_information = greeting.perfect_information

    def reset(self, rng: np.random.Generator) -> None:
        self.moves.calls.append(("reset", self._number, int(rng.integers(2**31))))

    def step(self, action: int) -> None:
        self.moves.calls.append(("step", self._number, action))

    def result(self) -> Any:
        """PlainGame asks for this first after each move, so the position's form is checked here."""
        position = self._position()
        members = position if type(position) is dict else {}
        if (result := members.get("result")) is not None or members.keys() >= _IN_PLAY:
            return result
        missing = ", ".join(sorted(_IN_PLAY - members.keys()))
        raise MemberError(
            "",
            f"The answer to reset or step is {quoted(to_json(position))}, without {missing}",
            "Answer with to_move, legal and observe, or with result once the game has ended.",
        )

    def to_move(self) -> Any:
        return self._position()["to_move"]

    def legal(self) -> Any:
        return self._position()["legal"]

    def observe(self, seat: int) -> Any:
        position = self._position()
        is_sent = position.get("to_move") == seat and "observe" in position
        return position["observe"] if is_sent else self._ask("observe", seat)

    def describe(self, seat: int) -> Any:
        return self._ask("describe", seat)

    def describe_action(self, action: int, seat: int) -> Any:
        return self._ask("describe_action", action, seat)

    def _position(self) -> Any:
        if self.moves.calls:
            self.moves.send()
        return self.moves.positions[self._number]

    def _ask(self, method: str, *arguments: int) -> Any:
        self.moves.send()
        return self.moves.program.ask([(method, self._number, *map(int, arguments))])[0]


class ProgramGame(PlainGame):
    library = "a program"
    env: RemoteGame
    _is_first = True

    def another(self) -> Self:
        """One more game in the same program. Closing it leaves the program running."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), env=RemoteGame(self.env.moves), _is_first=False)
        return twin

    def begin_reset(self, seed: int | None) -> None:
        """Its call waits for those of other games, until one of them is looked at."""
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.env.reset(self._rng)

    def begin_step(self, actions: Mapping[int, Any]) -> Callable[[], StepResult]:
        (action,) = actions.values()
        self.env.step(int(action))
        return self._outcome

    def optional(self, name: str) -> Any:
        is_there = name != "copy" and name in self.env.moves.program.greeting.methods
        return self.env if is_there else None

    def own_state(self, rng: np.random.Generator) -> Any:
        raise GameError("The games of a program cannot be copied.")

    def placed(self, error: MemberError) -> GameError:
        """In JSON's words, since its author may not know Python's."""
        return GameError(re.sub(r"\b(None|True|False)\b", lambda m: _JSON_WORDS[m[0]], str(error)))

    def close(self) -> None:
        if self._is_first:
            self.env.moves.program.close()
