"""What a game's seats see and do. Stored with every agent, so that it loads without the game."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from sparring.core.settings import Settings

Kind = Literal["competitive", "cooperative", "mixed"]

# The name of a field that Sparring adds where a game's observation does not show whose it is.
SEAT = "seat"
NOBODY = -1
"""The seat of a row that does not move, and is only padding."""
UNBOUNDED = 1e30  # libraries often write the largest float for "no bound"


class ObservationField(Settings):
    """One array of an observation. Create it with keyword arguments."""

    name: str = "obs"
    """`obs` for a single array, or `obs.KEY` for an entry of a dict or a tuple."""
    shape: tuple[int, ...]
    """The shape of one observation."""
    dtype: str = "float32"
    """The name of its NumPy dtype."""
    categories: int | None = None
    """The number of labels, if the values are labels to be one-hot encoded."""
    start: int = 0
    """The lowest label."""
    channels_first: bool = False
    """Whether a grid is (channels, rows, columns) instead of (rows, columns, channels)."""
    path: tuple[int | str, ...] | None = None
    """The keys that lead to the array, if `name` is ambiguous."""

    @property
    def width(self) -> int:
        """The number of inputs that the field gives a network."""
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
    """Discrete choices, a continuous vector, or both. Create it with keyword arguments."""

    branches: tuple[int, ...] = ()
    """The number of options in each discrete choice."""
    bounds: tuple[tuple[float, float] | None, ...] = ()
    """`(low, high)` for each continuous entry, or None for an unbounded one."""
    box_shape: tuple[int, ...] | None = None
    """Set by adapters: the library's shape for the continuous vector, if it is not flat."""
    form: ActionForm | None = None
    """Set by adapters: the library's layout. None is a number, an array or a dict of both."""
    names: tuple[str, ...] = ()
    """The name of each discrete option, if the game has names that hold in every position."""

    @property
    def choices(self) -> int:
        """The length of an action mask, in which the branches are concatenated."""
        return sum(self.branches)

    def _has_moved_in(self, other: "ActionSpace") -> bool:
        """Whether a named action has another number in `other`. Renaming is no move."""
        numbers = {name: number for number, name in enumerate(other.names)}
        return any(numbers.get(name, number) != number for number, name in enumerate(self.names))


class Role(Settings):
    """Seats that have the same spaces and goal, and share a policy. Takes keyword arguments."""

    name: str = "player"
    """The name that `load` and `--role` take."""
    seats: tuple[int, ...]
    """The numbers of its seats."""
    observation: tuple[ObservationField, ...]
    """The arrays that make up an observation."""
    action: ActionSpace
    """Its action space."""

    @property
    def given(self) -> tuple[ObservationField, ...]:
        """The fields that come from the game, without the seat that Sparring may add."""
        return tuple(field for field in self.observation if field.name != SEAT)

    @property
    def sees_seat(self) -> bool:
        """Whether Sparring adds the mover's position in `seats` to the observation."""
        return len(self.given) < len(self.observation)


class EnvSpec(Settings):
    """A game's seats and spaces, and the properties that defaults follow. Takes keywords."""

    roles: tuple[Role, ...]
    """The groups of seats that share a policy."""
    kind: Kind = "competitive"
    """`competitive`, `cooperative` or `mixed`. A game with one seat is cooperative."""
    teams: tuple[tuple[int, ...], ...] | None = None
    """The seats of each team. None means that every seat plays for itself."""
    simultaneous: bool = False
    """Whether several seats can move in one step."""
    truncates: bool = True
    """False promises no time limit, so that final observations need not be stored."""
    signals: tuple[str, ...] = ("extrinsic",)
    """The names of the reward signals. The first one decides the result of a game."""
    perfect_information: bool = False
    """Whether every seat sees the whole state. If not, the game may have secrets."""
    stakes_vary: bool = False
    """Whether some wins pay more than others, as in poker."""
    can_copy: bool = False
    """Whether a position can be copied, for search and bots. Sparring sets it."""

    @property
    def seats(self) -> int:
        """The number of seats."""
        return sum(len(role.seats) for role in self.roles)

    @property
    def sides(self) -> tuple[tuple[int, ...], ...]:
        """The groups of seats that one agent fills in a match: teams, or single seats."""
        alone = tuple((seat,) for seat in range(self.seats))
        return self.teams if self.teams and self.is_scored else alone

    @property
    def is_scored(self) -> bool:
        """Whether the game has winners and losers, as competitive and mixed games do."""
        return self.kind != "cooperative"

    @property
    def ranks_by_return(self) -> bool:
        """Whether agents are compared by their return instead of their score."""
        return self.stakes_vary or not self.is_scored

    @property
    def par(self) -> float:
        """The expected score of a player among equals: 1 divided by the number of sides."""
        return 1 / len(self.sides)

    def rescaled(self, score: float) -> float:
        """Map a score to the two-player scale: 0 and 1 are unchanged, and par becomes 0.5."""
        if score <= self.par:
            return 0.5 * score / self.par
        return 0.5 + 0.5 * (score - self.par) / (1 - self.par)

    @property
    def grids(self) -> list[ObservationField]:
        """The observation fields, of all roles, that are boards or images."""
        return [field for role in self.roles for field in role.observation if field.is_grid]

    def has_spaces_of(self, other: "EnvSpec") -> bool:
        """Return whether this game's agents can play `other`. Grid layouts may differ."""

        def plain(role: Role) -> Role:
            fields = (
                field.model_copy(update={"channels_first": False, "dtype": field.dtype == "bool"})
                for field in role.observation
            )
            action = role.action.model_copy(update={"names": ()})
            return role.model_copy(update={"observation": tuple(fields), "action": action})

        pairs = zip(self.roles, other.roles, strict=False)
        has_moved = any(ours.action._has_moved_in(theirs.action) for ours, theirs in pairs)
        return not has_moved and list(map(plain, self.roles)) == list(map(plain, other.roles))

    def with_layout(self, channels_first: bool) -> "EnvSpec":
        """Return a copy in which every grid is read with its channels first, or last."""
        layout, roles = {"channels_first": channels_first}, []
        for role in self.roles:
            fields = (f.model_copy(update=layout) if f.is_grid else f for f in role.observation)
            roles.append(role.model_copy(update={"observation": tuple(fields)}))
        return self.model_copy(update={"roles": tuple(roles)})

    def role_of(self, seat: int) -> Role:
        """Return the role that a seat belongs to."""
        return next(role for role in self.roles if seat in role.seats)

    def movers(self, role: Role) -> int:
        """Return the most seats of `role` that move in one step."""
        return len(role.seats) if self.simultaneous else 1


def is_undeclared_board(spec: EnvSpec) -> bool:
    """Whether opponents take turns on a grid, and `perfect_information` was not declared."""
    is_board = spec.is_scored and bool(spec.grids) and not spec.simultaneous
    return is_board and "perfect_information" not in spec.model_fields_set


def largest_grid(fields: Iterable[ObservationField]) -> ObservationField | None:
    """The field that is taken for the board."""
    return max((each for each in fields if each.is_grid), key=lambda f: f.width, default=None)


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
    """A guess for an undeclared layout: rows and columns are the two sizes that are more alike."""
    if len(shape) != 3 or 0 in shape:
        return False
    first, middle, last = map(math.log, shape)
    return abs(middle - last) < abs(middle - first)
