"""The interface that every adapter gives to a game written in plain Python."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from sparring.core.spaces import EnvSpec
from sparring.envs.config import EnvConfig

# The values of Gymnasium's AutoresetMode.
Autoreset = Literal["NextStep", "SameStep", "Disabled"]


class SeatView(NamedTuple):
    """What one seat sees, in the library's own form."""

    seat: int
    obs: Any  # an array or a number, or dicts and tuples of them
    legal: Any = None  # one entry a choice, branches side by side; None allows all


class StepResult(NamedTuple):
    """What a `reset` or a `step` returns.

    `views` has the seats that must move: at least one, and more only if the spec says
    `simultaneous`. When time runs out it has those who would have moved, and otherwise at the end
    it may be empty. Its arrays are read after other games have moved, so no game may reuse them.
    """

    views: Sequence[SeatView]
    reward: Any = None  # of this step: [seats], or [seats, signals]; None is 0 for all
    terminated: bool = False
    truncated: bool = False
    alive: Sequence[bool] | None = None  # None: every seat
    cut_off: Sequence[SeatView] = ()  # last views of seats truncated while others play on

    @property
    def is_over(self) -> bool:
        return bool(self.terminated or self.truncated)


class Visibility(NamedTuple):
    """What a person may see of a game without perfect information."""

    public_moves: bool = False  # every seat sees each move once it is made
    safe_render: bool = False  # its text and image leave out what the seat must not see
    describes_moves: bool = False  # it has `describe_moves`, which outranks `public_moves`


class PythonEnv(ABC):
    """One game, which never resets by itself. A step is one move, with any chance after it."""

    spec: EnvSpec  # as far as the library declares it
    is_local = False  # its name was registered in this process, and means nothing in another
    declares_chance = False  # its library draws each chance outcome at the step that shows it
    keeps_generator = False  # it is slow to seed, and known to keep its generator across resets

    @property
    def is_inferred(self) -> bool:
        """Whether its teams and roles must be inferred from random play."""
        return False

    @abstractmethod
    def reset(self, seed: int | None) -> StepResult:
        """Start a game. The seed is None only if it `keeps_generator`, and never the first time."""

    @abstractmethod
    def step(self, actions: Mapping[int, Any]) -> StepResult:
        """Play an action, in the library's own form, for each seat that was to move."""

    def begin_step(self, actions: Mapping[int, Any]) -> Callable[[], StepResult]:
        """`step` in two halves: this may make the move, and what it returns does the rest.

        Other copies move in between, so a user's game, whose copies may share an array, must wait.
        """
        return functools.partial(self.step, actions)

    def views(self) -> Sequence[SeatView]:
        """Those of the seats that must move now; none at the end. Needed if it can be copied."""
        raise NotImplementedError

    def copy(self, rng: np.random.Generator) -> Self:
        """Another game at this position, which draws its chance from `rng` and is never reset."""
        raise NotImplementedError

    def own_state(self, rng: np.random.Generator) -> Any:
        """A copy of this position in the library's own type, likewise with `rng` for its chance."""
        raise NotImplementedError

    def quick_rollout(self, steps: int, rng: np.random.Generator) -> Any:
        """Each seat's return from here on in random play, if that can skip the observations.

        It may change the game, and may stop after `steps`.
        """
        return None

    def can_copy(self) -> bool:
        """Whether `copy` and `own_state` work."""
        return False

    def render(self, seat: int) -> str | None:
        """What a person in `seat` may see, as text; None if the game has no such picture."""
        return None

    def action_name(self, seat: int, action: int) -> str:
        """What a person types to make choice number `action`, counted from 0."""
        return str(action)

    def describe_moves(self, mover: int, actions: Sequence[int], seat: int) -> list[str | None]:
        """How `seat` would see each of the mover's choices; None for a secret one."""
        raise NotImplementedError

    def visibility(self) -> Visibility:
        return Visibility()

    def chance_outcomes(self) -> list[str]:
        """In words, those of the last `reset` or `step` that every seat saw."""
        return []

    def end_reason(self, seat: int) -> str | None:
        """Why the game ended as it did, in a sentence for the person in `seat`."""
        return None

    def dtypes(self, seat: int) -> Mapping[str, Any]:
        """By field, the library's own dtype, where the spec may have a narrower one."""
        return {}

    def vector_form(self, another: Callable[[], "PythonEnv"] | None) -> Autoreset | None:
        """How its `open_vector(size)` resets, if it has one. `another` calls its factory again."""
        return None

    def close(self) -> None:  # noqa: B027
        """Release whatever the game holds."""


class PythonGame(NamedTuple):
    """A Python game as the trainer holds it: its final spec, and how to make one more."""

    spec: EnvSpec
    config: EnvConfig
    factory: Callable[..., Any] | None = None
    spec_warning: str | None = None
    vector_form: Autoreset | None = None  # if it can step many copies at once
    is_plain: bool = False  # a class with no library behind it
