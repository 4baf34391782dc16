"""What the trainer needs from a game."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sparring.agents.records import Movers
from sparring.core.spaces import EnvSpec
from sparring.nets.distributions import Action


class TimeStep(NamedTuple):
    """Where one game stands. After its last step, `movers` holds the final observations.

    Only a game in which a seat's time can run out while others play on gives the last two fields.
    """

    movers: tuple[Movers, ...]  # one a role, each with `spec.movers(role)` rows
    alive: Bool[Array, " seats"]
    reward: Float[Array, "seats signals"]
    terminated: Bool[Array, ""]
    truncated: Bool[Array, ""]
    cut_off: Bool[Array, " seats"] | None = None  # whose own time ran out on this step
    final: tuple[Movers, ...] | None = None  # like `movers`, with what those seats saw last


class Env(ABC):
    """One game, as pure JAX functions that never reset by themselves.

    `reset` and `step` return states and time steps of the same shapes and dtypes.
    """

    spec: EnvSpec
    # These two tell `play` what a person may see of a game without perfect information.
    public_moves = False  # every seat sees each move once it is made
    safe_render = True  # `render` leaves out what its seat must not see

    @abstractmethod
    def reset(self, key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        """Start a game."""

    @abstractmethod
    def step(
        self, state: Any, actions: tuple[Action, ...], key: PRNGKeyArray
    ) -> tuple[Any, TimeStep]:
        """Play one `Action` a role, with a row for each mover and within the space's bounds."""

    def render(self, state: Any, seat: int) -> str | None:
        """What a person in `seat` may see, as text; None if the game has no such picture."""
        return None

    def action_name(self, state: Any, action: int) -> str:
        """What a person types to make this move in `state`."""
        return str(action)

    def end_reason(self, state: Any, seat: int) -> str | None:
        """Why the game ended as it did, in a sentence for the person in `seat`."""
        return None
