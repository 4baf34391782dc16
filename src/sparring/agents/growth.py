"""An agent's weights for a game with more inputs or actions, playing as before on the old ones."""

import math
from collections.abc import Container
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from sparring.agents.matching import Match, MismatchError, corner, match_role
from sparring.agents.normaliser import Normaliser
from sparring.agents.policy import Actor, Policy
from sparring.agents.weights import Arrays, PolicySpec, nest, to_arrays
from sparring.core.spaces import ActionSpace, ObservationField, Role
from sparring.nets.residual import ResidualTrunk
from sparring.nets.trunk import Trunk

_MOST_NAMES = 8  # that are listed
_SETTLED = 1e6  # rows: moments with this count change slowly
_NONE = np.zeros(0, int)

_Part = tuple[int, np.ndarray]  # a width, and where in it the old inputs are


def grow(weights: Arrays, old: PolicySpec, new: PolicySpec) -> tuple[Arrays, list[str]]:
    """The weights for `new`, which has the same network, and lines that say what was kept."""
    names = [[role.name for role in each.spec.roles] for each in (old, new)]
    if sorted(names[0]) != sorted(names[1]):
        raise MismatchError(f"its roles were {names[0]}, and are now {names[1]}")
    policies, templates = old.policies(weights), new.template_of(weights)
    grown, lines = {}, []
    for role in new.spec.roles:
        before = old.spec.roles[names[0].index(role.name)]
        match = match_role(before, role)
        grown[role.name] = _grow_policy(policies[role.name], templates[role.name], match)
        label = f"{role.name}: " * (len(names[1]) > 1)
        lines += [label + line for line in _describe(before, role, match)]
    return nest(grown), lines


def _grow_policy(old: Policy, new: Policy, match: Match) -> Arrays:
    """`new` has only shapes. New inputs get weights of zero, and so change nothing at first."""
    moments = _grow_moments(old.normaliser, new.normaliser)
    arrays = to_arrays(old) | nest({"normaliser/moments": moments})
    arrays |= nest({"actor": _grow_head(old.actor, new.actor, match)})
    fields = new.normaliser.fields
    if _layout(old.normaliser.fields) == _layout(fields):
        return arrays
    for part in ("actor", "value"):
        trunk, template = (getattr(getattr(each, part), "trunk", None) for each in (old, new))
        if isinstance(trunk, Trunk):
            arrays |= nest({f"{part}/trunk": _grow_trunk(trunk, template, fields, match)})
        elif isinstance(trunk, ResidualTrunk):
            arrays |= nest({f"{part}/trunk": _grow_residual(trunk, template, fields, match)})
        elif trunk:
            raise MismatchError("the observation has changed, and only a built-in network can grow")
    return arrays


def _layout(fields: tuple[ObservationField, ...]) -> set[tuple]:
    return {(field.name, field.shape, field.categories, field.start) for field in fields}


def _grow_moments(old: Normaliser, new: Normaliser) -> Arrays:
    """An array's new entries start like its old ones. Booleans that became numbers stay 0 and 1."""
    grown, before = {}, {field.name: field for field in old.fields}
    for field in (field for field in new.fields if field.name in new.moments):
        size, was = new.moments[field.name].mean.shape, before.get(field.name)
        count, mean, deviation = _SETTLED if was else 0, np.zeros(size, "f4"), np.ones(size, "f4")
        if was and (known := old.moments.get(field.name)):
            axes = slice(2 * field.is_grid, None)  # a grid has moments for each channel
            at = corner(was.grid[axes], field.grid[axes])
            mean[:], deviation[:] = np.median(known.mean), np.median(known.deviation) or 1
            count, mean[at], deviation[at] = float(known.count), known.mean, known.deviation
        grown[field.name] = {"count": np.array(count, "f4"), "mean": mean, "deviation": deviation}
    return nest(grown)


def _grow_trunk(old: Trunk, new: Any, fields: tuple[ObservationField, ...], match: Match) -> Arrays:
    arrays, rng = {}, np.random.default_rng(0)
    parts = _parts(fields, match, without=() if new.keep_grid else new.convolutions)
    for name, stack in sorted(new.convolutions.items()):
        known = old.convolutions.get(name)
        for depth, layer in enumerate(stack):
            shape = layer.filters.weight.shape
            if known:
                was = known[depth]
                at = corner((*was.window, was.grid[2]), (*layer.window, layer.grid[2]))
                weight, bias = (
                    _with_rows(was.filters.weight, at, shape[0]),
                    np.asarray(was.filters.bias),
                )
            else:  # at random, or its filters would never come to differ
                weight = rng.normal(0, math.sqrt(2 / shape[0]), shape).astype("f4")
                bias = np.zeros(shape[1], "f4")
            arrays[f"convolutions/{name}/{depth}/filters"] = {"weight": weight, "bias": bias}
        grid = stack[-1].output_grid
        parts.append((math.prod(grid), corner(known[-1].output_grid, grid) if known else _NONE))
    return nest(arrays) | {"layers/0/weight": _reading(old.layers[0].weight, parts)}


def _grow_residual(
    old: ResidualTrunk, new: Any, fields: tuple[ObservationField, ...], match: Match
) -> Arrays:
    was, board = old.field, new.field
    # Each cell reads the mean of the board, which more cells would change.
    if (was.name, was.grid[:2]) != (board.name, board.grid[:2]):
        raise MismatchError(
            f"its resnet read the board {was.name} of shape {was.shape}. It can take more "
            f"channels, but not the rows and columns of {board.name}, which has {board.shape}"
        )
    planes = np.arange(9 * (board.grid[2] + 1)).reshape(9, -1)
    at = planes[:, [*range(was.grid[2]), -1]].ravel()  # the last is the plane of ones
    arrays = {"stem/filters/weight": _with_rows(old.stem.filters.weight, at, planes.size)}
    if new.from_others:
        blank = np.zeros(new.from_others.bias.shape, "f4")
        weight = old.from_others.weight if old.from_others else blank[None][:0]
        arrays["from_others/weight"] = _reading(weight, _parts(fields, match, [board.name]))
        arrays["from_others/bias"] = np.asarray(old.from_others.bias) if old.from_others else blank
    return arrays


def _parts(
    fields: tuple[ObservationField, ...], match: Match, without: Container[str]
) -> list[_Part]:
    """In the order in which a dense layer reads them."""
    read = sorted((each for each in fields if each.name not in without), key=lambda each: each.name)
    return [(field.width, match.inputs.get(field.name, _NONE)) for field in read]


def _reading(weight: Any, parts: list[_Part]) -> np.ndarray:
    """The weight of a dense layer that reads these parts in turn."""
    starts = list(accumulate((width for width, _ in parts), initial=0))
    rows = np.concatenate([start + at for start, (_, at) in zip(starts, parts, strict=False)])
    return _with_rows(weight, rows, starts[-1])


def _grow_head(old: Actor, new: Actor, match: Match) -> Arrays:
    """A new choice starts with the mean logit of its branch's old ones, so that it gets tried."""
    cells = old.trunk.cell_outputs if isinstance(old.trunk, ResidualTrunk) else 0
    if (match.choices[:cells] != np.arange(cells)).any():
        raise MismatchError(
            f"its resnet ties the first {cells} actions to cells, and some have moved"
        )
    space, log_std = new.space, old.log_std
    size, outputs = len(space.bounds), new.head.bias.shape[0]
    at = [match.choices, space.choices + match.vector]
    if log_std is None:  # squashed: the head gives the spreads too
        at.append(space.choices + size + match.vector)
    layer = np.vstack([old.head.weight, old.head.bias]).T
    layer = _with_rows(layer, np.concatenate(at), outputs)
    is_old = np.isin(np.arange(outputs), match.choices)
    for start, stop in pairwise(accumulate(space.branches, initial=0)):
        if (known := is_old[start:stop]).any():
            layer[start:stop][~known] = layer[start:stop][known].mean(0)
    arrays = {"head/weight": layer[:, :-1].T.copy(), "head/bias": layer[:, -1].copy()}
    if log_std is not None and new.log_std is not None:
        arrays["log_std"] = _with_rows(log_std, match.vector, size)
    return arrays


def _with_rows(array: Any, rows: np.ndarray, count: int) -> np.ndarray:
    grown = np.zeros((count, *array.shape[1:]), np.float32)
    grown[rows] = array
    return grown


def _describe(old: Role, new: Role, match: Match) -> list[str]:
    before, fresh = {field.name: field for field in old.observation}, []
    by_position = []  # what has grown in a way that cannot be checked
    for field in new.observation:
        if (was := before.get(field.name)) is None:
            fresh.append(field.name)
        elif was.shape != field.shape:
            fresh.append(f"the end of {field.name}, which grew from {was.shape} to {field.shape}")
            by_position.append(field.name)
        if was and was.categories != field.categories:
            fresh.append(f"the new labels of {field.name}")
    fresh += _new_actions(new.action, match)
    actions = "by name" if match.by_name else "by position"
    if not match.by_name and new.action.choices > old.action.choices:
        by_position.append("the actions")
    caution = (
        f"Check that all new entries of {', '.join(by_position)} are at the end. If not, the agent "
        "mistakes the old ones for others."
    )
    return [
        f"Kept: {', '.join(before)}, and all {len(match.choices) + len(match.vector)} actions, "
        f"matched {actions}.",
        f"Starts fresh: {'; '.join(fresh) or 'nothing'}.",
        *[caution] * bool(by_position),
    ]


def _new_actions(space: ActionSpace, match: Match) -> list[str]:
    found = []
    for what, count, old, names in (
        ("action", space.choices, match.choices, space.names),
        ("continuous action", len(space.bounds), match.vector, ()),
    ):
        new = [repr(names[at] if names else at) for at in np.setdiff1d(range(count), old).tolist()]
        more = f" and {len(new) - _MOST_NAMES} more" * (len(new) > _MOST_NAMES)
        if new:
            found.append(f"{what}{'s' * (len(new) > 1)} {', '.join(new[:_MOST_NAMES])}{more}")
    return found
