"""Infers what a library does not declare from random games: the kind, teams and roles."""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparring.core.spaces import SEAT, ActionSpace, EnvSpec, Kind, ObservationField, Role

Group = tuple[int, ...]
Spaces = tuple[tuple[ObservationField, ...], ActionSpace]

ENOUGH_GAMES = 8  # with fewer, a pattern in the returns may be luck
_SHARED = 0.25  # partners' returns differ by at most this share of their spread
_MOSTLY = 0.9
_SIGNIFICANT = 4  # standard errors


class Position(NamedTuple):
    """One position, as flat observations by seat."""

    movers: Sequence[int]
    seen: Mapping[int, np.ndarray]


class RandomPlay(NamedTuple):
    rewards: list[np.ndarray]  # one [steps, seats] a game
    positions: list[Position]

    @property
    def has_rewards(self) -> bool:
        return any(game.any() for game in self.rewards)


def roles_by_spaces(names: Sequence[str], spaces: Sequence[Spaces]) -> tuple[Role, ...]:
    """One role for each set of seats with equal spaces."""
    groups = _grouped(range(len(names)), lambda a, b: spaces[a] == spaces[b])
    return tuple(
        Role(name=name, seats=group, observation=spaces[group[0]][0], action=spaces[group[0]][1])
        for name, group in zip(_role_names(names, groups), groups, strict=True)
    )


def infer_roles_and_teams(declared: EnvSpec, names: Sequence[str], played: RandomPlay) -> EnvSpec:
    """`declared` with its teams and final roles, and its kind unless that was set."""
    stems = [_stem(name) for name in names]
    # In units of the largest reward, so that what counts as rounding suits any scale.
    unit = max((np.abs(game).max(initial=0) for game in played.rewards), default=0) or 1
    rewards = [game / unit for game in played.rewards]
    returns = np.array([game.sum(0) for game in rewards]).reshape(-1, len(names))
    samples = returns
    if declared.simultaneous and 0 < len(returns) < ENOUGH_GAMES:
        samples = np.concatenate(rewards)  # long games, whose steps pay all seats at once

    if played.has_rewards:
        sides = _grouped(range(len(names)), lambda a, b: _are_partners(samples, stems, a, b))
        kind = _kind(samples, sides)
    else:
        sides = _grouped(range(len(names)), lambda a, b: stems[a] == stems[b])
        together = declared.simultaneous and len(sides) == 1
        kind = "cooperative" if together else "competitive"
    # OpenSpiel calls some games general-sum, and so mixed, that always pay everybody the same.
    is_shared = played.has_rewards and len(samples) >= ENOUGH_GAMES and len(sides) == 1
    if "kind" in declared.model_fields_set and not (declared.kind == "mixed" and is_shared):
        kind = declared.kind
    has_teams = kind != "cooperative" and 1 < len(sides) < len(names)

    def are_alike(a: int, b: int) -> bool:
        return kind == "cooperative" or not _have_unequal_goals(returns, stems, a, b)

    groups = sorted(group for role in declared.roles for group in _grouped(role.seats, are_alike))
    shows_seat = any(
        _needs_seat(
            group, played.positions, declared.simultaneous and _differ(group, stems, returns)
        )
        for group in groups
    )
    spec = declared.model_copy(update={"kind": kind, "teams": tuple(sides) if has_teams else None})
    return with_roles(spec, names, groups, shows_seat)


def with_roles(
    spec: EnvSpec, names: Sequence[str], groups: Sequence[Group], shows_seat: bool
) -> EnvSpec:
    """`spec` with a role for each group, whose seats have equal spaces."""
    roles = []
    for name, group in zip(_role_names(names, groups), groups, strict=True):
        role = spec.role_of(group[0])
        observation = role.given
        if shows_seat and len(group) > 1:
            seat = ObservationField(name=SEAT, shape=(), dtype="int32", categories=len(group))
            observation = (*observation, seat)
        roles.append(Role(name=name, seats=group, observation=observation, action=role.action))
    return spec.model_copy(update={"roles": tuple(roles)})


def flattened(arrays: Iterable[Any]) -> np.ndarray:
    """One observation's arrays as one new vector."""
    return np.concatenate([np.ravel(array) for array in arrays], dtype=np.float32)


def _are_partners(returns: np.ndarray, stems: Sequence[str], a: int, b: int) -> bool:
    """Whether two seats' returns rise and fall together, all but a small private part."""
    spread = min(returns[:, a].std(), returns[:, b].std())
    gap = np.sqrt(np.mean((returns[:, a] - returns[:, b]) ** 2))
    if gap > _SHARED * spread + 1e-9:
        return False
    if np.allclose(returns, returns[:, :1]):
        return True
    # Seats that never scored, or that agreed in a few games, may just have lost together.
    are_named_as_a_team = stems[a] == stems[b] and len(set(stems)) > 1
    return are_named_as_a_team or bool(spread > 1e-9 and len(returns) >= ENOUGH_GAMES)


def _kind(returns: np.ndarray, sides: Sequence[Group]) -> Kind:
    """Sides are opposed if no game left all of them better off than another game did."""
    if len(sides) == 1:
        return "cooperative"
    by_side = np.unique(np.stack([returns[:, side].mean(1) for side in sides], axis=1), axis=0)
    all_gain = any((outcome > by_side + 1e-6).all(1).any() for outcome in by_side)
    return "mixed" if all_gain else "competitive"


def _have_unequal_goals(returns: np.ndarray, stems: Sequence[str], a: int, b: int) -> bool:
    """Whether one seat only gains and the other only loses, or both names and returns differ."""
    if len(returns) < ENOUGH_GAMES:
        return False
    lead = returns[:, a] - returns[:, b]
    if stems[a] != stems[b]:
        return bool(abs(lead.mean()) > lead.std())
    high, low = (a, b) if lead.mean() > 0 else (b, a)
    gains, losses = returns[:, high], returns[:, low]
    is_one_way = gains.min() >= 0 >= losses.max()
    return bool(is_one_way and min(map(np.count_nonzero, (gains, losses))) >= ENOUGH_GAMES)


def _differ(group: Group, stems: Sequence[str], returns: np.ndarray) -> bool:
    """Whether seats that move at once may have different jobs, by their names or mean returns."""
    if len({stems[seat] for seat in group}) > 1:
        return True
    leads = (returns[:, a] - returns[:, b] for a, b in itertools.combinations(group, 2))
    return len(returns) >= ENOUGH_GAMES and any(
        abs(lead.mean()) > _SIGNIFICANT * lead.std() / np.sqrt(len(lead)) + 1e-6 for lead in leads
    )


def _needs_seat(group: Group, positions: Sequence[Position], may_differ: bool) -> bool:
    """Whether two of the seats are shown the same thing, and nothing in it says who moves."""
    moved = {
        seat: np.array([one.seen[seat] for one in positions if seat in one.movers])
        for seat in group
    }
    # For each seat, the entries that never change while it moves; NaN elsewhere.
    constants = {
        seat: np.where((rows == rows[0]).all(0), rows[0], np.nan)
        for seat, rows in moved.items()
        if len(rows)
    }
    for a, b in itertools.combinations(constants, 2):
        if (np.abs(constants[a] - constants[b]) > 0).any():
            continue
        both = [one.seen for one in positions if a in one.seen and b in one.seen]
        same = sum(np.array_equal(seen[a], seen[b]) for seen in both)
        if may_differ or (both and same >= _MOSTLY * len(both)):
            return True
    return False


def _grouped(seats: Iterable[int], belong_together: Callable[[int, int], bool]) -> list[Group]:
    groups: list[list[int]] = []
    for seat in seats:
        home = next((group for group in groups if belong_together(group[0], seat)), None)
        if home is None:
            groups.append([seat])
        else:
            home.append(seat)
    return [tuple(group) for group in groups]


def _stem(name: str) -> str:
    """`adversary_0` is an adversary."""
    return re.sub(r"[\W_]*\d+$", "", name) or "player"


def _role_names(names: Sequence[str], groups: Sequence[Group]) -> list[str]:
    if len(groups) == 1:
        return ["player"]
    stems = ["-".join(dict.fromkeys(_stem(names[seat]) for seat in group)) for group in groups]
    stems = [re.sub(r"[^\w-]+", "_", stem) for stem in stems]
    return [
        stem if stems.count(stem) == 1 else f"{stem}_{group[0]}"
        for stem, group in zip(stems, groups, strict=True)
    ]
