"""Random games of a plain class, with each mistake explained in that contract's own terms."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.text import excerpt
from sparring.core.user_code import describe_error, where_defined
from sparring.envs.checking import random_games
from sparring.envs.checking.random_games import RandomGames
from sparring.envs.python.copy_check import check_copies, future, view_key
from sparring.envs.python.plain_adapter import PlainGame
from sparring.envs.python.random_play import random_game
from sparring.envs.python.seeds import own_generator

_POSITIONS = 200  # at which the game's methods are called one by one
_MANY_GAMES = 20
_STUCK = 20  # times the longest game that ended
_COMPARED = 30  # pairs of positions that look the same
_UNSEEDED = re.compile(
    r"^[^#]*((?<![\w.])((np|numpy)\.)?random\.(?!default_rng|Random)\w+\(|(default_rng|Random)\(\))"
    r"|^\s*from random import"
)


class PlainGames(RandomGames):
    _class_data: dict[str, str]  # before any play

    def run(self) -> Iterator[None]:
        game: Any = self._copy()
        self._class_data = _class_data(game.env)
        self.activity = "in a random game"
        yield from self._call_methods(game)
        yield from super().run()
        unfinished = self.steps - sum(self.lengths)
        if self.lengths and unfinished > _STUCK * max(self.lengths):
            self._report("endless", game, steps=unfinished)
        results = set(map(tuple, self.returns))
        if len(results) == 1 and len(self.returns) > _MANY_GAMES and self._has_reward:
            self._report("same result", game)
        if not (self._findings.stops_training or self._findings.has("seed")):
            self.activity = "while it was copied"
            yield from self._try_copies(game)

    def _try_copies(self, game: PlainGame) -> Iterator[None]:
        try:
            yield from check_copies(game)
            can_copy = game.can_copy()
        except Exception:
            if game.optional("copy") is not None:
                raise
            can_copy = False
        if not can_copy:
            self._report("no copy", game)
        elif game.spec.perfect_information:
            yield from self._look_for_secrets(game)

    def _report(self, topic: str, game: Any, **facts: Any) -> None:
        # A game that does not end has no reward either.
        if self._findings.has(topic) or (topic == "no reward" and not self.lengths):
            return
        if topic in _TEXTS:
            member, problem, fix = _TEXTS[topic]
            member, problem = member.format(**facts), problem.format(**facts)
        else:
            member, problem, fix = self._why_unrepeatable(topic, game.env)
        place = where_defined(game.env, member) if member else _unseeded_line(game.env)
        is_certain = topic == "mask" or (topic == "endless" and self._is_endless)
        record = self._findings.stop if is_certain else self._findings.warn
        record(topic, f"{problem}{place}. {fix}")

    @property
    def _is_endless(self) -> bool:
        """Only the end pays, so there is nothing to learn. A slow game was not played as long."""
        return not self.lengths and self.steps >= random_games.LONGEST_GAME

    def _why_unrepeatable(self, topic: str, game: Any) -> tuple[str, str, str]:
        """As in `_TEXTS`. Without a member, the place is a line that ignores `rng`."""
        now = _class_data(game)
        if names := [name for name, then in self._class_data.items() if now.get(name) != then]:
            return (
                names[0],
                f"{names[0]} is set on the class, so all games in training would share it",
                f"Make a new one in reset(): self.{names[0]} = ...",
            )
        if topic == "seed":
            return (
                "",
                "Two games with the same rng and moves went differently, so no run can be repeated",
                "Draw all chance from the rng that reset() gets, and keep it as self.rng if "
                "step() needs it. Keep the state on self.",
            )
        if topic == "shared":
            return "reset", "Games that run side by side disturb each other", _ON_SELF
        new: Any = self._make()
        for each in (game, new.env):
            each.reset(np.random.default_rng(0))
        used, fresh = (_texts(getattr(each, "__dict__", {})) for each in (game, new.env))
        left = ", ".join(f"self.{name}" for name in used if used[name] != fresh.get(name))
        problem = f"reset() leaves {left or 'something'} as the last game left it"
        return "reset", problem, "Set everything that step() changes in reset(), not in __init__."

    def _call_methods(self, game: PlainGame) -> Iterator[None]:
        """What the adapter lets pass, or does not call in training."""
        own, lists = game.env, []
        for _ in _positions(game):
            is_over = own.result() is not None
            for name in ("result",) if is_over else ("to_move", "legal", "result"):
                if _value(getattr(own, name)()) != _value(getattr(own, name)()):
                    self._report("two answers", game, member=name)
            lists += [] if is_over else [list(own.legal())]
            if not self._findings.has("describe"):
                self._describe(game)
            yield
        choices = game.spec.roles[0].action.choices
        is_binary = all(len(each) == choices and max(each) <= 1 for each in lists)
        if is_binary and any(len(set(each)) < choices for each in lists):
            self._report("mask", game, legal=excerpt(lists[0]))

    def _describe(self, game: PlainGame) -> None:
        try:
            for seat in range(game.spec.seats):
                game.render(seat)
                for view in game.views() if game.optional("describe_action") else ():
                    told = game.describe_moves(view.seat, np.flatnonzero(view.legal).tolist(), seat)
                    if None in told and game.spec.perfect_information:
                        self._report("secret move", game)
        except Exception as error:
            cause = str(error) if isinstance(error, SparringError) else describe_error(error)
            self._findings.warn("describe", f"`sparring play` would fail: {cause}")

    def _look_for_secrets(self, game: PlainGame) -> Iterator[None]:
        """With nothing hidden, positions that look the same after as many moves play on alike."""
        earlier, left = dict[Any, PlainGame](), _COMPARED
        for moves in _positions(game):
            for view in game.views():
                key = (moves, view_key(view))
                if key not in earlier:
                    earlier[key] = game.copy(own_generator(0))
                elif future(earlier[key]) != future(game):
                    self._report("secret", game)
                    return
                elif not (left := left - 1):
                    return
            yield


_ON_SELF = "Keep the state on self, and not in the module, the class or a default argument."
# By topic: the member at fault, the problem, and the fix.
_TEXTS = {
    "endless": (
        "result",
        "result() was still None after {steps:,} random moves in one game",
        "Have step() change the game in place. If play can go on for ever, count the moves and "
        "end it in a draw.",
    ),
    "no reward": (
        "result",
        "result() gave only zeros in {steps:,} random moves, so there may be nothing to learn from",
        "Give the winner more than the others, as in [1, -1].",
    ),
    "same result": (
        "result",
        "result() was the same in every random game, so there may be nothing to learn from",
        "Give each seat's return in the order of the seats, whoever moved last.",
    ),
    "idle": ("to_move", "Seat {seat} never moved", "Pass the turn in step(), or lower seats."),
    "constant observation": (
        "observe",
        "The observation never changed",
        "Build it from the game's state.",
    ),
    "two answers": (
        "{member}",
        "{member}() gave two answers in one position",
        "Change the game, and draw from rng, only in reset() and step().",
    ),
    "mask": (
        "legal",
        "legal() seems to return a mask: {legal}",
        "Return the numbers of the legal actions, such as [0, 2] for the mask [1, 0, 1].",
    ),
    "no copy": (
        "copy",
        "The game cannot be copied, so search and bots that take `game` are refused",
        "Give it a method copy(), or hold only data: copy.deepcopy cannot copy a lock, an open "
        "file, or a lambda that uses self.",
    ),
    "secret move": (
        "perfect_information",
        "perfect_information is True, but describe_action() keeps a move secret",
        "Remove perfect_information, or describe every move.",
    ),
    "secret": (
        "perfect_information",
        "perfect_information is True, but two positions that observe() shows alike played on "
        "differently with the same moves and chance",
        "Search would see what the players cannot. Remove perfect_information, or show the rest "
        "in observe(). Draw each card or die in step(), when it appears.",
    ),
}


def _positions(game: PlainGame) -> Iterator[int]:
    """Plays at random. At each position, yields how many moves led to it."""
    rngs, left = [own_generator(0)] * game.spec.seats, _POSITIONS
    for seed in range(_POSITIONS):
        for moves, _ in enumerate(random_game(game, seed, rngs)):
            yield moves
            if not (left := left - 1):
                return


def _value(answer: Any) -> Any:
    return list(answer) if np.iterable(answer) else answer


def _texts(attributes: Any) -> dict[str, str]:
    """Each as text that is equal for equal values, unless it holds an address."""
    return {name: re.sub(r" at 0x\w+", "", repr(value)) for name, value in attributes.items()}


def _class_data(game: Any) -> dict[str, str]:
    found = {name: value for base in type(game).__mro__[::-1] for name, value in vars(base).items()}
    is_data = list | dict | set | np.ndarray | int | float
    return _texts({k: v for k, v in found.items() if isinstance(v, is_data) and k[:2] != "__"})


def _unseeded_line(game: Any) -> str:
    """The first line in the game's class, or else in its file, that seems to ignore `rng`."""
    for scope in (*type(game).__mro__[:-1], inspect.getmodule(game)):
        try:
            lines, first = inspect.getsourcelines(scope)  # type: ignore[arg-type]
        except (OSError, TypeError):
            continue
        for number, line in enumerate(lines, first or 1):
            if _UNSEEDED.search(line):
                return f" ({inspect.getfile(scope)}, line {number})"  # type: ignore[arg-type]
    return where_defined(game, "reset")
