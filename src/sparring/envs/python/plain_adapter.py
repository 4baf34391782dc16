"""A game that is a plain class, with no library behind it."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from sparring.core.errors import GameError
from sparring.core.spaces import name_fields
from sparring.core.text import excerpt
from sparring.core.user_code import where_defined
from sparring.envs.python import plain_values as values
from sparring.envs.python.contract import SeatView, StepResult
from sparring.envs.python.copies import Copier
from sparring.envs.python.library import OPTIONAL, LibraryGame, takes
from sparring.envs.python.plain_values import MemberError

# Each method's arguments.
REQUIRED = {
    "reset": ("rng",),
    "to_move": (),
    "legal": (),
    "step": ("action",),
    "observe": ("seat",),
    "result": (),
}
_MOST_RESETS = 100


def is_plain(made: Any) -> bool:
    """Whether it is meant as a plain game, though some members may be missing."""
    return sum(hasattr(made, name) for name in (*REQUIRED, "seats", "actions")) >= 2


class PlainGame(LibraryGame):
    library = "plain Python"
    keeps_generator = True
    # Only a copy keeps one. The real game may gain a generator at any move, and must not show it.
    _copier: Copier | None = None

    def __init__(self, game: Any, *, is_live: bool = False) -> None:
        """The spaces are those of a new game, or of this position if the game `is_live`."""
        self.env, self._rng = game, np.random.default_rng(0)
        try:
            _require_members(game)
            self._seats, action = values.seat_count(game.seats), values.action_space(game.actions)
            self._actions, self.names = action.choices, values.seat_names(self._seats)
            if not is_live:
                try:
                    self._start()
                finally:  # reset() may have set an attribute that hides a method
                    _require_members(game)
            self._layouts = [values.layout_of(game.observe(seat)) for seat in range(self._seats)]
            is_perfect = getattr(game, "perfect_information", None)
            self.spec = values.declared_spec(self._layouts, action, is_perfect)
        except MemberError as error:
            raise self.placed(error) from None

    def reset(self, seed: int | None) -> StepResult:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        try:
            self._start()
            return StepResult(self._views())
        except MemberError as error:
            raise self.placed(error) from None

    def step(self, actions: Mapping[int, Any]) -> StepResult:
        (action,) = actions.values()
        self.env.step(int(action))
        return self._outcome()

    def _outcome(self) -> StepResult:
        try:
            if (result := self.env.result()) is None:
                return StepResult(self._views())
            return StepResult((), values.returns(result, self._seats), True)
        except MemberError as error:
            raise self.placed(error) from None

    def views(self) -> Sequence[SeatView]:
        try:
            return self._views() if self.env.result() is None else ()
        except MemberError as error:
            raise self.placed(error) from None

    def observe(self, seat: int) -> Any:
        try:
            return values.observation(self.env.observe(seat), self._layouts[seat])
        except MemberError as error:
            raise self.placed(error) from None

    def library_text(self, seat: int) -> None:
        return None

    def action_name(self, seat: int, action: int) -> str:
        names = self.spec.roles[0].action.names
        return names[action] if names else str(action)

    def dtypes(self, seat: int) -> Mapping[str, Any]:
        return {name: array.dtype for name, array in name_fields(self.observe(seat)).items()}

    def copy(self, rng: np.random.Generator) -> Self:
        copier, twin = self._copier or Copier(self.env), object.__new__(type(self))
        vars(twin).update(vars(self), env=copier(self.env, rng), _rng=rng, _copier=copier)
        return twin

    def own_state(self, rng: np.random.Generator) -> Any:
        return Copier(self.env)(self.env, rng)

    def quick_rollout(self, steps: int, rng: np.random.Generator) -> Any:
        game = self.env
        try:
            for _ in range(steps):
                legal = list(game.legal())
                if not legal:
                    values.mask(legal, self._actions)  # which explains the error
                game.step(int(legal[int(rng.random() * len(legal))]))
                if (result := game.result()) is not None:
                    return values.returns(result, self._seats)
        except MemberError as error:
            raise self.placed(error) from None
        return 0

    def can_copy(self) -> bool:
        try:
            self.own_state(np.random.default_rng(0))
        except Exception:
            return False
        return True

    def placed(self, error: MemberError) -> GameError:
        """The error, with the file and line of the member at fault."""
        return GameError(f"{error.problem}{where_defined(self.env, error.member)}. {error.fix}")

    def _start(self) -> None:
        for _ in range(_MOST_RESETS):  # chance alone may end a game, and then nobody has played
            self.env.reset(self._rng)
            if (result := self.env.result()) is None:
                return
        raise MemberError(
            "result",
            f"result() returned {excerpt(result)} before anybody had moved",
            "Return None until the game ends, and have reset() clear the last game's result.",
        )

    def _views(self) -> tuple[SeatView]:
        game = self.env
        seat = values.mover(game.to_move(), self._seats)
        obs = values.observation(game.observe(seat), self._layouts[seat])
        return (SeatView(seat, obs, values.mask(game.legal(), self._actions)),)


def _require_members(game: Any) -> None:
    kind = type(game).__name__
    for name in REQUIRED:
        if isinstance(inspect.getattr_static(game, name, None), property):
            raise MemberError(name, f"{kind}.{name} is a property", "Make it a plain method.")
    missing = [name for name in ("seats", "actions") if not hasattr(game, name)]
    missing += [_call(name, each) for name, each in REQUIRED.items() if not hasattr(game, name)]
    if missing:
        raise MemberError(
            "",
            f"{kind} has no {', '.join(missing)}",
            "A game has the attributes seats and actions, set on the class or in __init__, and "
            f"the methods {', '.join(map(_call, REQUIRED, REQUIRED.values()))}.",
        )
    for name, arguments in (REQUIRED | OPTIONAL).items():
        if not hasattr(game, name):
            continue
        method, wanted = getattr(game, name), f"def {_call(name, ('self', *arguments))}"
        if not callable(method):
            raise MemberError(
                name,
                f"{kind}.{name} is {excerpt(method)}, and not a method",
                f"Write {wanted}, and give no attribute that name.",
            )
        if not takes(method, arguments):
            problem = f"{kind}.{name} cannot be called as {_call(name, arguments)}"
            raise MemberError(name, problem, f"Write {wanted}.")


def _call(name: str, arguments: Sequence[str]) -> str:
    return f"{name}({', '.join(arguments)})"
