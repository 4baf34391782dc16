"""What a game's seats see and do. Stored with every agent, so that it loads without the game."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from sparring.core.settings import Settings

Kind = Literal["competitive", "cooperative", "mixed"]

# The name of a field that Sparring adds where a game's observation does not show whose it is.
SEAT = "seat"
NOBODY = -1  # the seat of a row that is only padding
UNBOUNDED = 1e30  # libraries often write the largest float for "no bound"


class ObservationField(Settings):
    """One array of an observation, named as `name_fields` names it."""

    name: str = "obs"
    shape: tuple[int, ...]
    dtype: str = "float32"
    categories: int | None = None  # set where the values are labels 0..n-1, not amounts
    start: int = 0  # the lowest label, where the library does not count from 0
    channels_first: bool = False  # the grid is (channels, rows, columns)
    path: tuple[int | str, ...] | None = None  # the keys that lead to it, if `name` is ambiguous

    @property
    def width(self) -> int:
        """How many inputs the field gives a network."""
        return math.prod(self.shape) * (self.categories or 1)

    @property
    def is_grid(self) -> bool:
        """Whether the field is a board or an image."""
        return len(self.shape) == 3 and self.categories is None

    @property
    def grid(self) -> tuple[int, ...]:
        """A grid's shape as networks take it: (rows, columns, channels)."""
        return (*self.shape[1:], self.shape[0]) if self.channels_first else self.shape


class ActionForm(Settings):
    """How a library lays out an action. Leaves use up the branches and the vector in order."""

    kind: Literal["labels", "box", "dict", "tuple"]
    shape: tuple[int, ...] = ()
    dtype: str = "int64"
    starts: tuple[int, ...] = ()  # labels: each entry's lowest, if any is not 0
    limits: tuple[tuple[float | None, float | None], ...] = ()  # box: if any is one-sided
    keys: tuple[int | str, ...] = ()  # dict
    parts: tuple["ActionForm", ...] = ()  # dict and tuple


class ActionSpace(Settings):
    """Discrete branches, a continuous vector, or both."""

    branches: tuple[int, ...] = ()
    bounds: tuple[tuple[float, float] | None, ...] = ()  # one a continuous entry; None: unbounded
    box_shape: tuple[int, ...] | None = None  # the library's shape for the vector, if not flat
    form: ActionForm | None = None  # None: a number, an array, or {"discrete", "continuous"}

    @property
    def choices(self) -> int:
        """The length of a legal mask, which holds the branches side by side."""
        return sum(self.branches)


class Role(Settings):
    """Seats that share spaces and a goal, and so a policy."""

    name: str = "player"
    seats: tuple[int, ...]
    observation: tuple[ObservationField, ...]
    action: ActionSpace

    @property
    def given(self) -> tuple[ObservationField, ...]:
        """The fields that come from the game's library."""
        return tuple(field for field in self.observation if field.name != SEAT)

    @property
    def sees_seat(self) -> bool:
        """Whether the policy is also told the mover's place in `seats`."""
        return len(self.given) < len(self.observation)


class EnvSpec(Settings):
    """What a game declares: the shapes of a run, and the facts that its defaults follow."""

    roles: tuple[Role, ...]
    kind: Kind = "competitive"  # a one-seat game is cooperative
    teams: tuple[tuple[int, ...], ...] | None = None  # None: every seat for itself
    simultaneous: bool = False
    truncates: bool = True  # False promises no time limit, which spares keeping final observations
    signals: tuple[str, ...] = ("extrinsic",)  # games are scored by the first
    perfect_information: bool = False  # nothing is hidden from any seat. Unknown means hidden
    stakes_vary: bool = False  # some wins pay more than others, as in poker

    @property
    def seats(self) -> int:
        return sum(len(role.seats) for role in self.roles)

    @property
    def sides(self) -> tuple[tuple[int, ...], ...]:
        """The groups of seats that one player fills together. Partners each have their own."""
        alone = tuple((seat,) for seat in range(self.seats))
        return self.teams if self.teams and self.is_scored else alone

    @property
    def is_scored(self) -> bool:
        """Whether games are won and lost. Otherwise only the return means anything."""
        return self.kind != "cooperative"

    @property
    def ranks_by_return(self) -> bool:
        """Whether mean return says who is better. Otherwise the score does."""
        return self.stakes_vary or not self.is_scored

    @property
    def par(self) -> float:
        """The score of a player among equals."""
        return 1 / len(self.sides)

    def rescaled(self, score: float) -> float:
        """A score on the two-player scale: 0 and 1 stay, and par becomes 0.5."""
        if score <= self.par:
            return 0.5 * score / self.par
        return 0.5 + 0.5 * (score - self.par) / (1 - self.par)

    @property
    def grids(self) -> list[ObservationField]:
        return [field for role in self.roles for field in role.observation if field.is_grid]

    def has_spaces_of(self, other: "EnvSpec") -> bool:
        """Whether one's agents can play the other. Each reads grids and amounts its own way."""

        def plain(role: Role) -> Role:
            fields = (
                field.model_copy(update={"channels_first": False, "dtype": field.dtype == "bool"})
                for field in role.observation
            )
            return role.model_copy(update={"observation": tuple(fields)})

        return list(map(plain, self.roles)) == list(map(plain, other.roles))

    def with_layout(self, channels_first: bool) -> "EnvSpec":
        """The same game, with every grid read in this order."""
        layout, roles = {"channels_first": channels_first}, []
        for role in self.roles:
            fields = (f.model_copy(update=layout) if f.is_grid else f for f in role.observation)
            roles.append(role.model_copy(update={"observation": tuple(fields)}))
        return self.model_copy(update={"roles": tuple(roles)})

    def role_of(self, seat: int) -> Role:
        return next(role for role in self.roles if seat in role.seats)

    def movers(self, role: Role) -> int:
        """The most seats of `role` that move in one step."""
        return len(role.seats) if self.simultaneous else 1


def is_undeclared_board(spec: EnvSpec) -> bool:
    """Whether rivals take turns on a grid, and nobody has said if they see all of it."""
    is_board = spec.is_scored and bool(spec.grids) and not spec.simultaneous
    return is_board and "perfect_information" not in spec.model_fields_set


def name_fields(observation: Any, name: str = "obs") -> dict[str, Any]:
    """Flatten an observation: a lone array is `obs`, an entry of a dict or tuple `obs.KEY`."""
    if isinstance(observation, tuple):
        observation = dict(enumerate(observation))
    if not isinstance(observation, Mapping):
        return {name: observation}
    return {
        field: array
        for key, entry in observation.items()
        for field, array in name_fields(entry, f"{name}.{key}").items()
    }


def has_channels_first(shape: tuple[int, ...]) -> bool:
    """A guess, where nobody says. Of a grid's three sizes, rows and columns are the more alike."""
    if len(shape) != 3 or 0 in shape:
        return False
    first, middle, last = map(math.log, shape)
    return abs(middle - last) < abs(middle - first)
