"""What the trainer needs from a game."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sparring.agents.records import Movers
from sparring.core.spaces import EnvSpec
from sparring.nets.distributions import Action


class TimeStep(NamedTuple):
    """What a game reports after `reset` or a step.

    A game in which one seat's time can run out while the others play on also gives `cut_off` and
    `final`, at reset and on every step. Its spec needs `truncates=True`.
    """

    movers: tuple[Movers, ...]
    """Who moves next, with an entry for each role. At the end it has the final observations."""
    alive: Bool[Array, " seats"]
    """Whether each seat is still in the game: bool, shaped (seats,)."""
    reward: Float[Array, "seats signals"]
    """The rewards for this step: float32, shaped (seats, signals)."""
    terminated: Bool[Array, ""]
    """Whether the episode has ended by the rules: a bool scalar."""
    truncated: Bool[Array, ""]
    """Whether a time limit has stopped the episode: a bool scalar."""
    cut_off: Bool[Array, " seats"] | None = None
    """The seats whose own time ran out on this step: bool, (seats,). They are no longer `alive`."""
    final: tuple[Movers, ...] | None = None
    """The last observations of those seats, shaped like `movers`. Other rows are ignored."""


class Env(ABC):
    """The base class of a game written in JAX. Give it a `spec`, `reset` and `step`.

    `reset` and `step` are pure functions of a single game. Both return `(state, TimeStep)` with
    the same fixed shapes and dtypes. The game never resets itself.
    """

    spec: EnvSpec
    """The game's seats, spaces and properties."""
    public_moves = False
    """Whether every seat sees each move, so that `play` may show it in a game with secrets."""
    safe_render = True
    """Whether `render` leaves out what its seat must not see, so that `play` may show it."""

    @abstractmethod
    def reset(self, key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        """Start an episode."""

    @abstractmethod
    def step(
        self, state: Any, actions: tuple[Action, ...], key: PRNGKeyArray
    ) -> tuple[Any, TimeStep]:
        """Play one step. `actions` has an `Action` for each role, with a row for each mover."""

    def render(self, state: Any, seat: int) -> str | None:
        """Optional, for `play`: draw as text what a person in `seat` may see."""
        return None

    def action_name(self, state: Any, action: int) -> str:
        """Optional, for `play`: return what a person types to make this move in `state`."""
        return str(action)

    def end_reason(self, state: Any, seat: int) -> str | None:
        """Optional, for `play`: tell the person in `seat` why the game ended, in a sentence."""
        return None

    def _own_state(self, state: Any) -> Any:
        """What a bot gets as `game`. An adapter gives the state of its library."""
        return state
