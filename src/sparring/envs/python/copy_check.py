"""Whether a game's copies can be trusted. A wrong one would mislead search in silence."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from sparring.core.errors import GameError
from sparring.core.spaces import name_fields
from sparring.core.user_code import describe_error, where_defined
from sparring.envs.python.contract import PythonEnv, SeatView
from sparring.envs.python.copies import Copier, is_plain_data
from sparring.envs.python.library import LibraryGame
from sparring.envs.python.plain_adapter import PlainGame
from sparring.envs.python.random_play import random_game, random_move
from sparring.envs.python.seeds import global_generators_seeded, own_generator

_POSITIONS = 12
_STEPS = 40  # that are compared


def check_copies(game: PythonEnv) -> Iterator[None]:
    """Plays `game`, and raises GameError if its copies are wrong."""
    if not isinstance(game, LibraryGame):
        return
    owner = game.optional("copy")
    # Without a method of its own, only something like a lambda that holds `self` can be shared.
    if owner is None and isinstance(game, PlainGame) and not is_plain_data(game.env):
        owner = game.env
    if owner is None:
        return
    rngs = [own_generator(0)] * game.spec.seats
    for result, _ in itertools.islice(random_game(game, 0, rngs), _POSITIONS):
        if not result.is_over and (problem := _problem(game, owner)):
            raise GameError(f"copy(){where_defined(owner, 'copy')} {problem}")
        yield


def view_key(view: SeatView) -> tuple[Any, ...]:
    """Equal for views that are equal."""
    arrays = (*name_fields(view.obs).values(), 1 if view.legal is None else view.legal)
    return view.seat, *(np.asarray(array, float).tobytes() for array in arrays)


def future(game: PythonEnv) -> list[Any]:
    """What follows in a copy, with the same chance and the same random moves at every call."""
    return _played_on(game.copy(own_generator(1)))


def _played_on(twin: PythonEnv) -> list[Any]:
    rng, seen = own_generator(2), list[Any]()
    try:
        with global_generators_seeded():
            while (views := twin.views()) and len(seen) < _STEPS:
                keys, spec = list(map(view_key, views)), twin.spec
                moves = {
                    seat: random_move(spec.role_of(seat).action, legal, rng)
                    for seat, _, legal in views
                }
                seen.append((keys, repr(twin.step(moves).reward)))
    except Exception as error:
        seen.append(describe_error(error))
    return seen


def _problem(game: LibraryGame, owner: Any) -> str | None:
    right = _deep_future(game)
    before = {name: repr(value) for name, value in getattr(owner, "__dict__", {}).items()}
    first = future(game)
    changed = [name for name, then in before.items() if repr(getattr(owner, name, None)) != then]
    if future(game) != first:
        what = f"self.{changed[0]}" if changed else "its state"
        return (
            f"shares {what} with the original: a move in the copy changed both. Copy every list, "
            "dict and array that step() changes, at every depth, or remove copy()."
        )
    if right not in (None, first):
        cause = f" It ended in {first[-1]}." if first and isinstance(first[-1], str) else ""
        return (
            f"gives a game that plays on differently from copy.deepcopy's.{cause} Carry over "
            "every attribute, or remove copy()."
        )
    return None


def _deep_future(game: LibraryGame) -> list[Any] | None:
    """None unless `copy.deepcopy` can stand in for the game's own method."""
    if not (isinstance(game, PlainGame) and is_plain_data(game.env)):
        return None
    try:
        twin = Copier(game.env, is_deep=True)(game.env, own_generator(1))
    except TypeError:  # as for a running generator function
        return None
    return _played_on(PlainGame(twin, is_live=True))
