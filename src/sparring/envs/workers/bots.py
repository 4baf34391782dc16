"""Scripted bots: `bot(obs, legal) -> action`, on one row in its library's own form."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.core.errors import SparringError, UsageError
from sparring.core.forms import flat_action, library_observation
from sparring.core.references import import_callable
from sparring.core.spaces import Role
from sparring.core.user_code import describe_error
from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.seeds import own_generator
from sparring.envs.workers.env_batch import Activity
from sparring.envs.workers.records import bot_request_layout, move_layout
from sparring.envs.workers.step_writer import ContractError

if TYPE_CHECKING:
    from sparring.envs.workers.jax_states import StateBytes  # which loads JAX

_OFFERED = ("rng", "seat", "game")

CopyGame = Callable[[np.random.Generator], Any]  # the present state, with that generator for chance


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
        names = list(inspect.signature(called).parameters)[is_class:]
        # One that has the game need not take the observation and the mask.
        self._takes_view = not ("game" in names and set(names) <= set(_OFFERED))
        self._called_with = self._wanted(called, 2 * self._takes_view + is_class)
        self.wants_game = "game" in (*self._called_with, *(self._made_with or ()))

    def for_one_game(self, seed: int, seat: int, copy_game: CopyGame) -> Callable[..., Any]:
        """What plays one seat of one game. It takes an observation, a mask and a `CopyGame`."""
        rng = own_generator(seed)
        offered = {"rng": rng, "seat": seat}

        def extras(names: Sequence[str], copy_game: CopyGame) -> dict[str, Any]:
            return {name: copy_game(rng) if name == "game" else offered[name] for name in names}

        code = self._code
        if self._made_with is not None:
            code = code(**extras(self._made_with, copy_game))

        def play(obs: Any, legal: np.ndarray | None, copy_game: CopyGame) -> Any:
            view = (obs, legal) if self._takes_view else ()
            return code(*view, **extras(self._called_with, copy_game))

        return play

    def _wanted(self, function: Callable[..., Any], positional: int) -> list[str]:
        signature = inspect.signature(function)
        wanted = [name for name in _OFFERED if name in signature.parameters]
        try:
            signature.bind(*[None] * positional, **dict.fromkeys(wanted))
        except TypeError as error:
            raise UsageError(
                f"The bot {self.name} cannot be called: {error}. A bot is bot(obs, legal), or a "
                "class with such a __call__, and may also name rng, seat and game."
            ) from None
        return wanted


class BotInstances:
    """The bots in one batch of games, in one role."""

    def __init__(
        self,
        bots: Sequence[Bot],
        role: Role,
        activity: Activity,
        states: "StateBytes | None" = None,
    ) -> None:
        self._bots, self._role, self._activity, self._states = bots, role, activity, states
        state = states.layout if states else None
        self._layouts = bot_request_layout(role, state), move_layout(role)
        self._players: dict[tuple[int, int], Callable[..., Any]] = {}  # by game and seat

    def answer(self, request: bytes, games: Mapping[int, PythonEnv]) -> np.ndarray:
        """`games` is empty for a JAX game."""
        requests = np.frombuffer(request, self._layouts[0])
        moves = np.zeros(len(requests), self._layouts[1])
        movers = requests["mover"]
        shown = {field.name: movers["obs"][field.name] for field in self._role.given}
        details = requests[["bot", "game", "seed", "is_first"]].tolist()
        for index, (number, place, seed, is_first) in enumerate(details):
            bot, seat, game = self._bots[number], int(movers["seat"][index]), games.get(place)
            self._activity.subject, self._activity.seats = f"The bot {bot.name}", (seat,)
            self._activity.calls += 1
            copy_game = functools.partial(self._copy_game, game, requests, index)
            if is_first or (place, seat) not in self._players:
                self._players[place, seat] = bot.for_one_game(seed, seat, copy_game)
            dtypes = game.dtypes(seat) if game else {}
            fields = {
                name: rows[index].astype(dtypes.get(name, rows.dtype))
                for name, rows in shown.items()
            }
            obs, legal = library_observation(self._role.given, fields), movers["legal"][index]
            action = self._players[place, seat](
                obs, legal.copy() if legal.size else None, copy_game
            )
            moves[index] = self._checked(action, legal, seat)
        return moves

    def _copy_game(
        self, game: PythonEnv | None, requests: np.ndarray, index: int, rng: np.random.Generator
    ) -> Any:
        if self._states:
            return self._states.read(requests["state"][index], rng)
        assert game
        return game.own_state(rng)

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
