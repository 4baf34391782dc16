"""From a name to an environment. Importing this starts no JAX backend and no game library."""

import copy
import difflib
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from sparring.core.errors import SparringError, UsageError
from sparring.core.precision import refuse_64_bit_mode
from sparring.core.references import import_named
from sparring.core.spaces import EnvSpec
from sparring.core.user_code import describe_error, prints_to, run_with_timeout
from sparring.envs.config import EnvConfig
from sparring.envs.own_games import from_factory, gives_game
from sparring.envs.programs.command import absolute_command, names_program
from sparring.envs.programs.games import open_program
from sparring.envs.python.contract import PythonEnv, PythonGame
from sparring.envs.python.copy_check import check_copies
from sparring.envs.python.plain_adapter import PlainGame
from sparring.envs.registry import LIBRARIES
from sparring.envs.stakes import stakes_vary, with_stakes

if TYPE_CHECKING:
    from sparring.envs.contract import Env

Factory = Callable[..., Any]

_DEFAULT_LIBRARY = "pgx"  # the library of a name with no prefix


class Entry(NamedTuple):
    """One line of `sparring envs`."""

    name: str
    library: str
    extra: str | None
    installed: bool


def canonical_id(name: str) -> str:
    """One spelling for each game: `pgx:connect_four` is `connect_four`."""
    if names_program(name):
        return absolute_command(name)
    prefix, game = _split(name)
    return name if prefix is None else game if prefix == _DEFAULT_LIBRARY else f"{prefix}:{game}"


def names_code(id: str) -> bool:
    """Whether making this environment would run a module, file or program of the user's."""
    prefix, game = _split(id)
    return prefix is None or (prefix == "gymnasium" and ":" in game)  # which imports MODULE:ID


def catalog() -> list[Entry]:
    """The games that are listed, whether or not their libraries are installed."""
    return [
        Entry(canonical_id(f"{prefix}:{name}"), prefix, library.extra, library.is_installed)
        for prefix, library in LIBRARIES.items()
        for name in library.adapter.NAMES
    ]


def make_env(config: EnvConfig, factory: Factory | None = None) -> "Env | PythonGame":
    """The environment that `config` names, or that `factory` makes from its kwargs."""
    return make_and_infer(config, factory)[0]


def make_and_infer(
    config: EnvConfig, factory: Factory | None = None
) -> tuple["Env | PythonGame", EnvConfig]:
    """The environment, and `config` with what was inferred, for a run to store."""
    with prints_to(sys.stderr):  # stdout is for results
        refuse_64_bit_mode()
        env = make_declared(config, factory)
        refuse_64_bit_mode()  # the game's own code may have switched it on
        if isinstance(env, PythonEnv):
            python_game = _python_game(env, config, factory)
            return python_game, python_game.config
        env = copy.copy(env)  # a factory may hand out one instance many times
        env.spec = config.apply_to(env.spec)
        config = with_stakes(config, env.spec, lambda spec: stakes_vary_in(env, spec))
        env.spec = config.apply_to(env.spec).model_copy(update={"can_copy": True})
    return env, config


def _python_game(game: PythonEnv, config: EnvConfig, factory: Factory | None) -> PythonGame:
    from sparring.envs.python.infer_spec import infer_spec

    if game.is_local:
        if config.workers not in ("auto", 0):
            raise UsageError(
                f"{config.id} is registered only in this process, so no worker can make it. Set "
                "env.workers=0, or name a function that makes it: file.py:NAME."
            )
        config = config.model_copy(update={"workers": 0})
    has_factory = factory is not None or _split(config.id)[0] is None
    vector_form = game.vector_form((lambda: open_game(config, factory)) if has_factory else None)
    can_copy = not names_program(config.id) and _can_copy(game, config)
    found = infer_spec(game, config)
    config = with_stakes(config, found.spec, lambda spec: stakes_vary(spec, found.returns))
    spec = config.apply_to(found.spec).model_copy(update={"can_copy": can_copy})
    if game.is_inferred:
        config = config.with_inferred(spec)
    return PythonGame(
        spec, config, factory, found.spec_warning, vector_form, isinstance(game, PlainGame)
    )


def _can_copy(game: PythonEnv, config: EnvConfig) -> bool:
    """If not, `check-env` says why."""
    try:
        run_with_timeout(check_copies(game), config.timeout)
    except Exception:
        return False
    return game.can_copy()


def stakes_vary_in(env: "Env", spec: EnvSpec) -> bool:
    """Measured on a JAX game. An error in it is left for training to report."""
    from sparring.envs.random_play import random_returns  # which loads JAX

    try:
        return stakes_vary(spec, random_returns(env))
    except Exception:
        return True


def open_game(config: EnvConfig, factory: Factory | None = None) -> PythonEnv:
    """One more copy of a Python game. Its final spec is `PythonGame.spec`, and not its own."""
    game = make_declared(config, factory)
    if not isinstance(game, PythonEnv):
        raise UsageError(f"{config.id} made a JAX game. Return the same kind of game every time.")
    return game


def make_declared(config: EnvConfig, factory: Factory | None = None) -> "Env | PythonEnv":
    """The game as its adapter gives it, with nothing inferred or overridden."""
    prefix, name = _split(config.id)
    try:
        if factory is None and prefix:
            env = _from_library(config, prefix, name)
        elif factory is None and names_program(config.id):
            env = open_program(config)
        else:
            env = from_factory(config, _find_factory(config.id) if factory is None else factory)
    except SparringError:
        raise
    except Exception as error:
        raise _creation_error(config, error) from error
    is_inferred = isinstance(env, PythonEnv) and env.is_inferred
    if not is_inferred and (config.roles, config.show_seat) != (None, None):
        raise UsageError(
            f"{config.id} declares its own roles. Leave out env.roles and env.show_seat, which are "
            "for Python games of several seats."
        )
    return env


def _split(name: str) -> tuple[str | None, str]:
    """The library's prefix and its name for the game. Code has no prefix."""
    prefix, colon, game = name.partition(":")
    if not colon:
        return _DEFAULT_LIBRARY, name
    if (prefix := prefix.lower()) == "pettingzoo":
        game = re.sub(r"_v(?=\d+$)", "-v", game)
    return (prefix, game) if prefix in LIBRARIES else (None, name)


def _from_library(config: EnvConfig, prefix: str, name: str) -> "Env | PythonEnv":
    library = LIBRARIES[prefix]
    if name in library.downloads:
        raise UsageError(
            f"{config.id} needs a download ({library.downloads[name]}), which Sparring "
            "does not make. Build the game in a factory of your own, file.py:NAME."
        )
    if not library.is_installed:
        raise _not_installed(config.id, prefix)
    env = library.adapter.make(name, config.kwargs)
    if env is None:
        raise _unknown(config.id)
    return env


def _find_factory(id: str) -> Any:
    module, _, name = id.rpartition(":")
    is_lost = module == "__main__" and not hasattr(sys.modules[module], name)
    if is_lost or re.fullmatch(r"(\w+\.)*<\w+>.*", name):  # a lambda, a closure or a partial
        raise UsageError(
            f"{id} was given to sparring.train, and cannot be imported. To play the game, name "
            "it with --env file.py:NAME. To resume, call sparring.resume(DIR, env=FUNCTION)."
        )
    if not name.isidentifier():  # a misspelt prefix, more likely than code
        raise _unknown(id)
    return import_named(id, gives_game)


def _not_installed(id: str, prefix: str) -> UsageError:
    return UsageError(f"{id} needs {prefix}. Run: {LIBRARIES[prefix].install}")


def _unknown(id: str) -> UsageError:
    if id.endswith(".py"):
        return UsageError(f"Name the game's class or function in {id}: {id}:NAME.")
    prefix, name = _split(id)
    hint = _suggest(id.rpartition(":")[2])
    if prefix == "gymnasium" and ":" not in name:
        hint += f" If importing a module registers it, write gymnasium:MODULE:{name}."
    return UsageError(f"There is no environment {id!r}. {hint}")


def _suggest(name: str) -> str:
    """The nearest names in any library, and where to find the rest."""
    names: dict[str, list[str]] = {}
    for entry in catalog():
        names.setdefault(re.split("[:/]", entry.name)[-1].lower(), []).append(entry.name)
    name = name.rpartition("/")[2].lower()
    nearest = (
        [name]
        if name in names
        else [known for known in names if name and known.startswith(name)]
        or difflib.get_close_matches(name, names, cutoff=0.7)
    )
    found = [full for key in nearest for full in names[key]]
    hint = f"Did you mean {' or '.join(found[:3])}? " if found else ""
    return f"{hint}`sparring envs` lists the games."


def _creation_error(config: EnvConfig, error: Exception) -> UsageError:
    """The command shows no traceback, so say where the game's own code failed."""
    for prefix, library in LIBRARIES.items():
        if isinstance(error, ModuleNotFoundError) and error.name == library.package:
            return _not_installed(config.id, prefix)
    given = ", ".join(f"env.kwargs.{name}={value!r}" for name, value in config.kwargs.items())
    return UsageError(
        f"{config.id} could not be created{given and f' with {given}'}. {describe_error(error)}"
    )
