"""Gymnasium's spaces, which PettingZoo shares, as ours; and the masks that come with them."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.core.errors import GameError, UsageError
from sparring.core.forms import form_of, path_of
from sparring.core.spaces import (
    UNBOUNDED,
    ActionForm,
    ActionSpace,
    ObservationField,
    has_channels_first,
)
from sparring.envs.python.contract import SeatView

MASK = "action_mask"
INNER = "observation"

_MOST_LABELS = 2**16  # inputs from one field; past this, labels are read as amounts
_MOST_WHOLE_CHOICES = 1024  # past this, an entry of an integer Box is not a choice to be listed
_MOST_FORCED = 32  # masks from the start that leave no switch free
_NARROWED = {"float64": "float32", "float16": "float32", "int64": "int32", "uint64": "uint32"}
_IMMUTABLE = (type(None), int, float, np.number, np.bool_)
_SUPPORTED = "Box, Discrete, MultiDiscrete, MultiBinary, or a Dict or Tuple of them"


class SeatSpaces:
    """One seat's spaces, and how to separate its observation from its action mask."""

    def __init__(self, observation: Any, action: Any, *, unwrap: bool = False) -> None:
        """With `unwrap`, a dict's lone "observation" entry is taken even without a mask."""
        declared = observation.spaces.get(MASK) if isinstance(observation, spaces.Dict) else None
        self._has_binary_mask = isinstance(declared, spaces.MultiBinary) or (
            isinstance(declared, spaces.Box) and bool((declared.high <= 1).all())
        )
        self._forced = 0 if isinstance(action, spaces.MultiBinary) else None
        if isinstance(observation, spaces.Dict):
            parts = {key: part for key, part in observation.items() if key != MASK}
            self._is_inner = list(parts) == [INNER] and (unwrap or MASK in observation.spaces)
            observation = parts[INNER] if self._is_inner else spaces.Dict(list(parts.items()))
        else:  # PettingZoo's tutorials declare only the inner space
            self._is_inner = True
        self.observation_space, self.action_space = observation, action
        self.observation, self.action = observation_fields(observation), action_space(action)
        by_field = zip(self.observation, leaves(observation), strict=True)
        self.dtypes = {field.name: leaf.dtype for field, (_, leaf) in by_field}
        self._is_dict = isinstance(observation, spaces.Dict)
        self._has_tuples = any(isinstance(part, spaces.Tuple) for part in _within(observation))
        self._takes_any_mask = isinstance(action, spaces.Discrete)

    def view(
        self, seat: int, obs: Any, info: Any, ask: Callable[[], Any] | None = None
    ) -> SeatView:
        """With copies. The mask is looked for in `obs`, then in `info`, and is then asked for."""
        mask = None
        if isinstance(obs, dict):
            mask = obs.get(MASK)
            if self._is_inner:
                if INNER in obs and (MASK in obs or len(obs) == 1 or not self._is_dict):
                    obs = obs[INNER]
            elif MASK in obs:
                obs = {key: part for key, part in obs.items() if key != MASK}
        obs = copied(obs)  # before the game is asked for anything else
        if mask is None:
            if info and MASK in info:
                mask = info[MASK]
            elif ask:
                mask = ask()
        if self._has_tuples:
            obs = _with_tuples(self.observation_space, obs)
        if mask is not None and not self._takes_any_mask:
            if self._has_binary_mask and isinstance(mask, np.ndarray):
                mask = mask.astype(bool)
            if self._forced is not None:
                self._require_a_choice(np.asarray(mask))
            mask = _flat_mask(self.action_space, mask) if self.action.branches else None
        return SeatView(seat, obs, copied(mask))

    def _require_a_choice(self, mask: np.ndarray) -> None:
        """Masks of only 0 and 1 fix every switch, as Gymnasium reads them. Nobody means that."""
        is_forced = mask.dtype != bool and mask.size == len(self.action.branches) and 2 not in mask
        self._forced = (self._forced or 0) + 1 if is_forced else None
        if self._forced == _MOST_FORCED:
            raise GameError(
                f"The masks of {self.action_space} hold only 0 and 1, which is ambiguous: "
                "Gymnasium reads 1 as a switch that must be on. For switches that may be on, give "
                "booleans. To force some, write 2 for each of the others."
            )


def copied(value: Any) -> Any:
    """A game may refill one array for every observation or mask that it gives."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, dict):
        return {key: copied(entry) for key, entry in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(copied, value))
    return value if isinstance(value, _IMMUTABLE) else copy.deepcopy(value)


def observation_fields(space: Any) -> tuple[ObservationField, ...]:
    fields = []
    for path, leaf in leaves(space):
        field = _field(".".join(map(str, ("obs", *path))), leaf)
        fields.append(field if path_of(field) == path else field.model_copy(update={"path": path}))
    names = [field.name for field in fields]
    if not names:
        raise UsageError("The observation space is empty. Give the agent something to see.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"Two entries of the observation are both {twice[0]}. Rename one key.")
    return tuple(fields)


def action_space(space: Any) -> ActionSpace:
    branches: list[int] = []
    bounds: list[tuple[float, float] | None] = []

    def lay_out(part: Any) -> ActionForm:
        if isinstance(part, spaces.Dict):
            parts = tuple(map(lay_out, part.values()))
            return ActionForm(kind="dict", keys=tuple(part.keys()), parts=parts)
        if isinstance(part, spaces.Tuple):
            return ActionForm(kind="tuple", parts=tuple(map(lay_out, part)))
        if isinstance(part, spaces.Box) and part.low.dtype.kind == "f":
            edges = [(_edge(low), _edge(high)) for low, high in np.broadcast(part.low, part.high)]
            bounds.extend(
                None if low is None or high is None else (low, high) for low, high in edges
            )
            limits = tuple(edges) if any(pair.count(None) == 1 for pair in edges) else ()
            return ActionForm(kind="box", shape=part.shape, dtype=str(part.dtype), limits=limits)
        starts, counts = _labels(part, "action")
        if isinstance(part, spaces.Box) and max(counts, default=0) > _MOST_WHOLE_CHOICES:
            raise UsageError(
                f"The action space {part} has an entry with more than {_MOST_WHOLE_CHOICES:,} "
                "whole values. Narrow it, or declare a Box of floats and round them in step()."
            )
        branches.extend(counts)
        shifted = tuple(starts) if any(starts) else ()
        return ActionForm(kind="labels", shape=part.shape, dtype=part.dtype.name, starts=shifted)

    form = lay_out(space)
    if not branches and not bounds:
        raise UsageError(f"The action space {space} is empty. Give the agent something to do.")
    shape = form.shape if form.kind == "box" and len(form.shape) != 1 else None
    plain = ActionSpace(branches=tuple(branches), bounds=tuple(bounds), box_shape=shape)
    # Without a form where none is needed, an agent fits the same game in any library.
    usual = form.model_copy(update={"dtype": "int32"}) if form.dtype == "int64" else form
    return plain if usual == form_of(plain) else plain.model_copy(update={"form": form})


def leaves(space: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The spaces that hold arrays, each with the keys that lead to it."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield path, space
        return
    for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
        yield from leaves(part, (*path, key))


def _within(space: Any) -> Iterator[Any]:
    yield space
    if isinstance(space, spaces.Dict):
        for part in space.values():
            yield from _within(part)


def _field(name: str, space: Any) -> ObservationField:
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        is_binary = isinstance(space, spaces.MultiBinary) or (
            space.low.dtype.kind != "f" and (space.low >= 0).all() and (space.high <= 1).all()
        )
        return ObservationField(
            name=name,
            shape=space.shape,
            dtype="bool" if is_binary else _narrowed(space),
            channels_first=has_channels_first(space.shape),
        )
    starts, counts = _labels(space, "observation")
    start = min(starts)
    categories = max(map(sum, zip(starts, counts, strict=True))) - start
    if categories * len(counts) > _MOST_LABELS:
        return ObservationField(name=name, shape=space.shape, dtype="float32")
    if not -(2**31) <= start <= 2**31 - categories:
        raise UsageError(
            f"The labels of the observation {name} start at {start}, which is beyond 32 bits. "
            "Count them from 0."
        )
    return ObservationField(
        name=name, shape=space.shape, dtype="int32", categories=categories, start=start
    )


def _narrowed(space: Any) -> str:
    """At most 32 bits, as JAX has. Whole numbers that would wrap round become floats."""
    dtype = np.dtype(_NARROWED.get(space.dtype.name, space.dtype))
    if dtype.kind == "f":
        return dtype.name
    fits = (space.low >= np.iinfo(dtype).min).all() and (space.high <= np.iinfo(dtype).max).all()
    return dtype.name if fits else "float32"


def _labels(space: Any, what: str) -> tuple[list[int], list[int]]:
    """Each entry's lowest value, and how many it has."""
    if isinstance(space, spaces.Discrete):
        return [int(space.start)], [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.ravel().tolist(), space.nvec.ravel().tolist()
    if isinstance(space, spaces.MultiBinary):
        return [0] * math.prod(space.shape), [2] * math.prod(space.shape)
    if isinstance(space, spaces.Box):
        edges = [(int(low), int(high)) for low, high in np.broadcast(space.low, space.high)]
        return [low for low, _ in edges], [high - low + 1 for low, high in edges]
    if isinstance(space, list | tuple | dict):
        raise UsageError(
            f"The {what} space is a plain {type(space).__name__}. Several players need a "
            "PettingZoo game. For one, declare a gymnasium.spaces.Tuple or Dict."
        )
    kind = type(space).__name__ if space is not None else "missing"
    raise UsageError(
        f"The {what} space is or holds {kind}, which Sparring cannot take. "
        f"Declare it with gymnasium.spaces as {_SUPPORTED}."
    )


def _edge(value: Any) -> float | None:
    return float(value) if abs(float(value)) < UNBOUNDED else None


def _with_tuples(space: Any, obs: Any) -> Any:
    """Gymnasium lets a list or an array stand for a tuple."""
    if isinstance(space, spaces.Tuple) and np.iterable(obs) and len(list(obs)) == len(space):
        return tuple(map(_with_tuples, space, obs))
    if isinstance(space, spaces.Dict) and isinstance(obs, Mapping):
        return {key: _with_tuples(space.spaces.get(key), part) for key, part in obs.items()}
    return obs


def _flat_mask(space: Any, mask: Any) -> np.ndarray:
    """Branches side by side, from that form or from the one that `space.sample` takes."""
    if mask is None:
        return np.ones(action_space(space).choices, bool)
    if isinstance(space, spaces.Dict) and isinstance(mask, Mapping):
        if unknown := [key for key in mask if key not in space.spaces]:
            raise GameError(
                f"The action mask has the key {unknown[0]!r}, and the action space does not. "
                f"Use its keys: {', '.join(map(repr, space))}."
            )
        return np.concatenate([_flat_mask(part, mask.get(key)) for key, part in space.items()])
    if isinstance(mask, tuple | list) and any(
        part is None or isinstance(part, tuple | list | np.ndarray) for part in mask
    ):
        if isinstance(space, spaces.Dict | spaces.Tuple) and len(mask) == len(space):
            parts = space.values() if isinstance(space, spaces.Dict) else space
            return np.concatenate(list(map(_flat_mask, parts, mask)))
        return np.concatenate([_flat_mask(None, part) for part in mask if part is not None])
    flat = np.ravel(mask)
    if isinstance(space, spaces.MultiBinary) and flat.size == math.prod(space.shape):
        if flat.dtype == bool:  # the switches that may be on
            return np.stack([np.ones_like(flat), flat], axis=1).ravel()
        return np.stack([flat != 1, flat != 0], axis=1).ravel()  # 0 and 1 force; 2 allows both
    return flat
