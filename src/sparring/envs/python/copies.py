"""Copies of a user's game that neither foresee nor disturb the chance of the original."""

import copy
import gc
import itertools
import random
import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from sparring.core.errors import GameError
from sparring.core.user_code import where_defined

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_LEAVES = (*_GENERATORS, type, types.ModuleType, types.FunctionType, types.CodeType)
_DATA_MODULES = ("builtins", "collections", "numpy", "_random", "__main__")
_SPARE = np.random.default_rng(0)
_MOST_PARTS, _MOST_BYTES = 100_000, 2**26  # a larger game is not worth copying for each move


class Copier:
    """Finds a game's random generators once, and replaces them in each copy.

    The game's own `copy()` may share a generator, or duplicate it with the dice ahead. So it is
    used only if the generators are the game's own attributes, which can be replaced afterwards.
    """

    def __init__(self, game: Any, *, is_deep: bool = False) -> None:
        own = getattr(game, "__dict__", None)
        parts = [game] if own is None else [v for v in own.values() if not _is_generator(v)]
        self._is_nested = any(map(_is_generator, _reachable(parts, {id(game)} if own else ())))
        self._has_copy = not is_deep and callable(getattr(type(game), "copy", None))

    def __call__(self, game: Any, rng: np.random.Generator) -> Any:
        if self._is_nested:
            return deep_copy(game, rng)
        own = getattr(game, "__dict__", {})
        found = {name: value for name, value in own.items() if isinstance(value, _GENERATORS)}
        if not self._has_copy:
            return copy.deepcopy(game, {id(old): _like(old, rng) for old in found.values()})
        own.update({name: _like(old, _SPARE) for name, old in found.items()})
        try:
            twin = game.copy()  # which may draw, as by a reset() of the new game
        finally:
            own.update(found)
        if twin is game or type(twin) is not type(game):
            raise GameError(
                f"copy() returned {'the game itself' if twin is game else f'{twin!r:.60}'}"
                f"{where_defined(game, 'copy')}. Return a new game in the same position."
            )
        for name, old in found.items():
            vars(twin)[name] = _like(old, rng)
        return twin


def deep_copy(game: Any, rng: np.random.Generator, ready: Mapping[int, Any] = {}) -> Any:
    """`copy.deepcopy`, with `rng` for every generator. `ready` has copies of some parts, by id."""
    parts = list(_reachable([game], ready))
    if any(map(_restarts, parts)):
        raise GameError("The game holds a part whose copy would start anew, as EzPickle's does.")
    fresh = {id(part): _like(part, rng) for part in parts if _is_generator(part)}
    for part in parts:  # deepcopy would share a native method, such as a kept `rng.random`
        if isinstance(part, types.BuiltinMethodType) and id(part.__self__) in fresh:
            fresh[id(part)] = getattr(fresh[id(part.__self__)], part.__name__)
    return copy.deepcopy(game, {**ready, **fresh})


def is_plain_data(game: Any, skipped: Any = None) -> bool:
    """Whether `deepcopy` gives a faithful and independent copy of all but the `skipped` part."""
    parts = list(itertools.islice(_reachable([game], {id(skipped)}), _MOST_PARTS))
    size = sum(part.nbytes for part in parts if isinstance(part, np.ndarray))
    return (
        len(parts) < _MOST_PARTS
        and size < _MOST_BYTES
        and all(map(_is_data_type, set(map(type, parts))))
        and not any(_restarts(part) or _is_closure(part) for part in parts)
    )


def _reachable(parts: list[Any], skipped: Iterable[int]) -> Iterator[Any]:
    """These objects and all that they hold, without looking into classes, modules and functions."""
    seen = set(skipped)
    while parts:
        new = {id(part): part for part in parts if id(part) not in seen}
        seen.update(new)
        yield from new.values()
        parts = gc.get_referents(*(part for part in new.values() if not isinstance(part, _LEAVES)))


def _is_data_type(kind: type) -> bool:
    """Native code and a finaliser suggest something outside the object, such as a simulator."""
    modules = {base.__module__ for base in kind.__mro__}
    native = [name for name in modules if name.partition(".")[0] not in _DATA_MODULES]
    files = (getattr(sys.modules.get(name), "__file__", None) or "" for name in native)
    return not hasattr(kind, "__del__") and all(file.endswith(".py") for file in files)


def _restarts(part: Any) -> bool:
    """Gymnasium's EzPickle copies only the arguments of the constructor."""
    return any(base.__name__ == "EzPickle" for base in type(part).__mro__)


def _is_closure(part: Any) -> bool:
    """`deepcopy` shares a function, and so whatever that has captured."""
    return isinstance(part, types.FunctionType) and bool(part.__closure__)


def _is_generator(value: Any) -> bool:
    return isinstance(value, _GENERATORS)


def _like(old: Any, rng: np.random.Generator) -> Any:
    if isinstance(old, np.random.Generator):
        return rng
    if isinstance(old, np.random.RandomState):
        return np.random.RandomState(rng.bit_generator)
    return type(old)(int(rng.integers(2**63)))
