"""Scripted bots: `bot(obs, legal) -> action`, on one row in its library's own form."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sparring.core.errors import SparringError, UsageError
from sparring.core.forms import flat_action, library_observation
from sparring.core.references import import_callable
from sparring.core.spaces import Role
from sparring.core.user_code import describe_error
from sparring.envs.python.seeds import own_generator
from sparring.envs.workers.env_batch import Activity
from sparring.envs.workers.records import bot_request_layout, move_layout
from sparring.envs.workers.step_writer import ContractError

_OFFERED = ("rng", "seat")


class Bot:
    """A function, or a class whose instances are called like one."""

    def __init__(self, name: str) -> None:
        try:
            self.name, self._code = name, import_callable(name)
        except SparringError:
            raise
        except Exception as error:
            raise UsageError(
                f"The bot {name} could not be loaded. {describe_error(error)}"
            ) from error
        is_class = inspect.isclass(self._code)
        if is_class and "__call__" not in dir(self._code):
            raise UsageError(f"The bot {name} needs a method __call__(self, obs, legal).")
        self._made_with = self._wanted(self._code, 0) if is_class else None
        called = self._code.__call__ if is_class else self._code  # type: ignore[operator]
        self._called_with = self._wanted(called, 2 + is_class)

    def for_one_game(self, **offered: Any) -> Callable[..., Any]:
        """What plays one seat of one game."""
        play = self._code
        if self._made_with is not None:
            play = play(**{name: offered[name] for name in self._made_with})
        extras = {name: offered[name] for name in self._called_with}
        return lambda obs, legal: play(obs, legal, **extras)

    def _wanted(self, function: Callable[..., Any], positional: int) -> list[str]:
        signature = inspect.signature(function)
        wanted = [name for name in _OFFERED if name in signature.parameters]
        try:
            signature.bind(*[None] * positional, **dict.fromkeys(wanted))
        except TypeError as error:
            raise UsageError(
                f"The bot {self.name} cannot be called: {error}. A bot is bot(obs, legal), or a "
                "class with such a __call__, and may also name rng and seat."
            ) from None
        return wanted


class BotInstances:
    """The bots in one batch of games, in one role."""

    def __init__(
        self,
        bots: Sequence[Bot],
        role: Role,
        rows_per_game: int,
        dtypes: Mapping[str, Any],
        activity: Activity,
    ) -> None:
        self._dtypes = {field.name: dtypes.get(field.name, field.dtype) for field in role.given}
        self._bots, self._role, self._rows_per_game, self._activity = (
            bots,
            role,
            rows_per_game,
            activity,
        )
        self._layouts = bot_request_layout(role), move_layout(role)
        self._players: dict[tuple[int, int], Callable[..., Any]] = {}  # by game and seat

    def answer(self, request: bytes) -> np.ndarray:
        requests = np.frombuffer(request, self._layouts[0])
        moves = np.zeros(len(requests), self._layouts[1])
        movers = requests["mover"]
        shown = {name: movers["obs"][name].astype(dtype) for name, dtype in self._dtypes.items()}
        details = requests[["bot", "row", "seed", "is_first"]].tolist()
        for index, (number, row, seed, is_first) in enumerate(details):
            bot, seat = self._bots[number], int(movers["seat"][index])
            self._activity.subject, self._activity.seats = f"The bot {bot.name}", (seat,)
            self._activity.calls += 1
            place = (row // self._rows_per_game, seat)
            if is_first or place not in self._players:
                self._players[place] = bot.for_one_game(rng=own_generator(seed), seat=seat)
            fields = {name: rows[index] for name, rows in shown.items()}
            legal = movers["legal"][index]
            action = self._players[place](
                library_observation(self._role.given, fields), legal.copy() if legal.size else None
            )
            moves[index] = self._checked(action, legal, seat)
        return moves

    def _checked(self, action: Any, legal: np.ndarray, seat: int) -> tuple[np.ndarray, np.ndarray]:
        try:
            discrete, continuous = flat_action(self._role.action, action)
        except ValueError as error:
            raise ContractError(f"played {action!r:.80} in seat {seat}, but {error}.") from None
        start = 0
        for choice, choices in zip(discrete, self._role.action.branches, strict=True):
            if not (0 <= choice < choices and legal[start + choice]):
                raise ContractError(
                    f"played {action!r:.80} in seat {seat}, which is not legal there. Choose "
                    "among the entries of `legal` that are true."
                )
            start += choices
        return discrete, continuous
