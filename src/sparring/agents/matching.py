"""Where a role's old inputs and actions are in a game that has grown, or why that is unknown."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sparring.core.errors import UsageError
from sparring.core.forms import form_of
from sparring.core.spaces import SEAT, ActionForm, ActionSpace, ObservationField, Role


class MismatchError(UsageError):
    """The text is the reason."""


class Match(NamedTuple):
    """For each old input or action, its number in the new game."""

    inputs: dict[str, np.ndarray]  # by field
    choices: np.ndarray
    vector: np.ndarray  # the continuous entries
    by_name: bool  # whether the choices were matched by their names


def match_role(old: Role, new: Role) -> Match:
    fields = {field.name: field for field in new.observation}
    inputs = {each.name: _match_field(each, fields.get(each.name)) for each in old.observation}
    by_name = _can_match_names(old.action.names, new.action.names)
    (old_choices, old_vector), (choices, vector) = (_keys(r.action, by_name) for r in (old, new))
    match = Match(inputs, _find(old_choices, choices), _find(old_vector, vector), by_name)
    for was, at in zip(old.action.bounds, match.vector, strict=True):
        if was != (now := new.action.bounds[at]):
            raise MismatchError(f"a continuous action had the bounds {was}, and now has {now}")
    if not by_name and new.action.choices > old.action.choices:
        for field in old.observation:
            _refuse_renumbered_cells(field, fields[field.name], old.action, new.action)
    return match


def corner(small: tuple[int, ...], large: tuple[int, ...]) -> np.ndarray:
    """The flat positions in an array of shape `large` that have an index in `small` too."""
    return np.arange(math.prod(large)).reshape(large)[tuple(map(slice, small))].ravel()


def _match_field(old: ObservationField, new: ObservationField | None) -> np.ndarray:
    if new is None:
        if old.name == SEAT:
            raise MismatchError("it was told its seat, which needs env.show_seat=true")
        raise MismatchError(f"the observation no longer has {old.name}")
    if len(old.shape) != len(new.shape) or any(np.greater(old.shape, new.shape)):
        raise MismatchError(f"{old.name} had the shape {old.shape}, and now has {new.shape}")
    if _kind(old) != _kind(new) and (_kind(old), _kind(new)) != ("booleans", "numbers"):
        raise MismatchError(f"{old.name} held {_kind(old)}, and now holds {_kind(new)}")
    cells = corner(old.grid, new.grid)
    if not (old.categories and new.categories):
        return cells
    labels = np.arange(old.categories) + old.start - new.start
    if labels[0] < 0 or labels[-1] >= new.categories:
        raise MismatchError(f"{old.name} has lost some of its {old.categories} labels")
    return (cells[:, None] * new.categories + labels).ravel()


def _kind(field: ObservationField) -> str:
    return "labels" if field.categories else "booleans" if field.dtype == "bool" else "numbers"


def _can_match_names(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    """Not if an action has only been given a new name, and all are where they were."""
    changed = {name for pair in zip(old, new, strict=False) if pair[0] != pair[1] for name in pair}
    is_renamed = len(old) == len(new) and changed and not changed & set(old) & set(new)
    return not is_renamed and all(0 < len(names) == len(set(names)) for names in (old, new))


def _keys(space: ActionSpace, by_name: bool) -> tuple[list[str], list[str]]:
    """What identifies each choice and each continuous entry, in words."""
    choices, vector, branches = [], [], iter(space.branches)
    for path, leaf in _leaves(form_of(space), space.form is not None):
        for at, index in enumerate(np.ndindex(leaf.shape or (1,))):
            entry = "".join(f"[{key!r}]" for key in (*path, *index))
            if leaf.kind == "box":
                vector.append(f"the continuous action{entry}")
                continue
            start, of = leaf.starts[at] if leaf.starts else 0, f" of action{entry}"
            choices += [
                f"choice {start + each}{of * (entry != '[0]')}" for each in range(next(branches))
            ]
    return [f"the action {name!r}" for name in space.names] if by_name else choices, vector


def _leaves(form: ActionForm, has_keys: bool, path: tuple = ()) -> Iterator[tuple[tuple, Any]]:
    if not form.parts:
        yield path, form
    for key, part in zip(form.keys or range(len(form.parts)), form.parts, strict=True):
        yield from _leaves(part, has_keys, (*path, key) if has_keys else path)


def _find(old: list[str], new: list[str]) -> np.ndarray:
    numbers = {key: number for number, key in enumerate(new)}
    if lost := [key for key in old if key not in numbers]:
        raise MismatchError(f"the game no longer has {lost[0]}")
    return np.array([numbers[key] for key in old], int)


def _refuse_renumbered_cells(
    old: ObservationField, new: ObservationField, had: ActionSpace, has: ActionSpace
) -> None:
    """Actions may be numbered cell by cell. Then more columns, or more to a cell, move them."""
    if len(old.shape) < 2:
        return
    before, now = had.choices // math.prod(old.grid[:2]), has.choices // math.prod(new.grid[:2])
    if before and now and (old.grid[1] != new.grid[1] or (old.is_grid and before != now)):
        raise MismatchError(
            f"its {had.choices} actions may belong to the cells of {old.name}, and so be anywhere "
            f"among the new {has.choices}. They have no names to match"
        )
