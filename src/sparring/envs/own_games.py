"""From a user's factory, or a game instance in their module, to an environment."""

import contextlib
import copy
import sys
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sparring.core.errors import GameError, UsageError
from sparring.core.spaces import EnvSpec
from sparring.core.user_code import HungError, no_answer, run_with_timeout
from sparring.envs.arguments import checked, parameters_of
from sparring.envs.config import EnvConfig
from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.plain_adapter import PlainGame, is_plain
from sparring.envs.registry import LIBRARIES

if TYPE_CHECKING:
    from sparring.envs.contract import Env

_PACKAGES = {library.package for library in LIBRARIES.values()} | {"sparring"}
# Python games that were handed out, by id(): a factory may give the same one again.
_IN_USE: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def gives_game(found: Any) -> bool:
    """Whether it is a factory, a game instance, or gymnax's (env, params)."""
    return (
        callable(found)
        or isinstance(found, tuple)
        or is_plain(found)
        or any(base.__module__.partition(".")[0] in _PACKAGES for base in type(found).__mro__)
    )


def from_factory(config: EnvConfig, factory: Any) -> "Env | PythonEnv":
    if callable(factory):
        parameters = parameters_of(factory)
        size = {"num_envs": 1} if "num_envs" in parameters else {}
        kwargs = checked(config.id, size | config.kwargs, parameters)
        made = factory(**kwargs)
        if "gymnasium" in sys.modules:  # or it did not make this
            from sparring.envs.python.gymnasium_adapter import wrap_vector

            if game := wrap_vector(config, made, factory, kwargs):
                return game
    elif config.kwargs:
        raise UsageError(
            f"{config.id} is a game instance, so env.kwargs cannot reach it. "
            "Name a function or class that makes the game."
        )
    else:
        made = factory
    # A plain game is reset when it is adapted, which must not happen to one that is in play.
    env = None if hasattr(made, "to_move") else _adapted(config, made)
    if (env is None or isinstance(env, PythonEnv)) and hasattr(made, "reset"):  # it has a state
        core = getattr(made, "unwrapped", made)
        if made is factory or id(core) in _IN_USE:
            return _adapted(config, _copied(config, made))
        with contextlib.suppress(TypeError):  # a class with __slots__
            _IN_USE[id(core)] = core
    return env or _adapted(config, made)


def _adapted(config: EnvConfig, made: Any) -> "Env | PythonEnv":
    contract = sys.modules.get("sparring.envs.contract")  # importing it would load JAX
    if isinstance(made, PythonEnv) or (contract and isinstance(made, contract.Env)):
        _require_spec(config, getattr(made, "spec", None))
        return made
    # A library that is not loaded did not make it. Python's come first, and so load no JAX.
    for library in reversed(LIBRARIES.values()):
        if library.package in sys.modules and (env := library.adapter.wrap(made)):
            return env
    if is_plain(made):
        return _plain(config, made)
    raise UsageError(
        f"{config.id} returned {type(made).__name__}. A factory must return an environment of "
        f"{', '.join(LIBRARIES)}, a sparring.envs.Env, or a plain game with seats, actions, "
        "reset, to_move, legal, step, observe and result."
    )


def _plain(config: EnvConfig, made: Any) -> PlainGame:
    """Finding its spaces starts a game, which may hang."""
    games = []

    def adapt() -> Iterator[None]:
        games.append(PlainGame(made))
        yield

    try:
        run_with_timeout(adapt(), config.timeout)
    except HungError as place:
        raise GameError(f"{config.id} hangs{place}: {no_answer(config.timeout)}") from None
    return games[0]


def _require_spec(config: EnvConfig, spec: Any) -> None:
    if not isinstance(spec, EnvSpec):
        raise UsageError(f"{config.id} has no spec. Set its `spec` to a sparring.envs.EnvSpec.")
    seats = sorted(seat for role in spec.roles for seat in role.seats)
    if not seats or seats != list(range(len(seats))) or not all(r.seats for r in spec.roles):
        raise UsageError(
            f"The roles of {config.id} hold the seats {seats}. Number the seats from 0, put each "
            "in exactly one role, and leave no role empty."
        )
    if len({role.name for role in spec.roles}) < len(spec.roles):
        raise UsageError(f"Two roles of {config.id} have the same name. Give each its own.")


def _copied(config: EnvConfig, game: Any) -> Any:
    try:
        return copy.deepcopy(game)
    except Exception as error:
        raise UsageError(
            f"{config.id} gives the same game every time, and it cannot be copied ({error}). "
            "Name a function that makes a new game at each call."
        ) from None
