"""Copies of a user's game that neither foresee nor disturb the chance of the original."""

import copy
import gc
import random
import types
from typing import Any

import numpy as np

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_SHARED = (type, types.ModuleType, types.FunctionType, types.CodeType)  # deepcopy leaves these


class Copier:
    """Finds a game's random generators once, and replaces them in each copy.

    The game's own `copy()` may share a generator, or duplicate it with the dice ahead. So it is
    used only if the generators are the game's own attributes, which can be replaced afterwards.
    """

    def __init__(self, game: Any) -> None:
        own = getattr(game, "__dict__", None)
        parts = [game] if own is None else [v for v in own.values() if not _is_generator(v)]
        self._is_nested = any(map(_is_generator, reachable(parts, game if own else None)))
        self._has_copy = callable(getattr(type(game), "copy", None))

    def __call__(self, game: Any, rng: np.random.Generator) -> Any:
        if self._is_nested:
            return deep_copy(game, rng)
        own = getattr(game, "__dict__", {})
        found = {name: value for name, value in own.items() if isinstance(value, _GENERATORS)}
        if not self._has_copy:
            return copy.deepcopy(game, {id(old): _like(old, rng) for old in found.values()})
        twin = game.copy()
        if twin is game or type(twin) is not type(game):
            raise NotACopyError("the game itself" if twin is game else f"{twin!r:.60}")
        for name, old in found.items():
            vars(twin)[name] = _like(old, rng)
        return twin


class NotACopyError(Exception):
    """The text says what the game's `copy()` returned."""


def deep_copy(game: Any, rng: np.random.Generator, shared: tuple[Any, ...] = ()) -> Any:
    """`copy.deepcopy`, with `rng` for every generator. The `shared` parts are not copied."""
    memo = {id(part): part for part in shared}
    found = filter(_is_generator, reachable([game], *shared))
    return copy.deepcopy(game, memo | {id(old): _like(old, rng) for old in found})


def reachable(parts: list[Any], *skipped: Any) -> list[Any]:
    """These objects and all that they hold, without looking into classes, modules and functions."""
    found, seen = [], set(map(id, skipped))
    while parts:
        new = {id(part): part for part in parts if not isinstance(part, _SHARED)}
        parts = [part for key, part in new.items() if key not in seen]
        seen.update(new)
        found += parts
        parts = gc.get_referents(*(part for part in parts if not _is_generator(part)))
    return found


def _is_generator(value: Any) -> bool:
    return isinstance(value, _GENERATORS)


def _like(old: Any, rng: np.random.Generator) -> Any:
    if isinstance(old, np.random.Generator):
        return rng
    if isinstance(old, np.random.RandomState):
        return np.random.RandomState(rng.bit_generator)
    return type(old)(int(rng.integers(2**63)))
