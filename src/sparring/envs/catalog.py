"""From a name to an environment. Importing this starts no JAX backend and no game library."""

import copy
import difflib
import importlib
import importlib.util
import re
import sys
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from sparring.core.errors import SparringError, UsageError
from sparring.core.spaces import EnvSpec
from sparring.envs.arguments import checked, parameters_of
from sparring.envs.config import EnvConfig
from sparring.envs.factories import import_named
from sparring.envs.foreign import located, prints_to
from sparring.envs.host.contract import Hosted, HostEnv

if TYPE_CHECKING:
    from sparring.envs.contract import Env

Factory = Callable[..., Any]


class Adapter(Protocol):
    """What an adapter's module offers. It can be imported without its library."""

    NAMES: tuple[str, ...]
    DOWNLOADS: Mapping[str, str]  # names that are refused, and what each would fetch

    def make(self, name: str, kwargs: Mapping[str, Any]) -> "Env | HostEnv | None": ...

    def wrap(self, made: Any) -> "Env | HostEnv | None": ...


class Library(NamedTuple):
    module: str
    package: str  # the name that the library is imported by
    requirements: str  # apart by spaces
    extra: str | None = None
    has_more: bool = False  # its adapter's NAMES are only a sample

    @property
    def install(self) -> str:
        return "pip install " + " ".join(f'"{each}"' for each in self.requirements.split())

    @property
    def adapter(self) -> Adapter:
        return cast(Adapter, importlib.import_module(f"sparring.envs.{self.module}"))


class Entry(NamedTuple):
    """A game that can be named."""

    name: str
    library: str
    extra: str | None
    installed: bool


LIBRARIES = {
    "pgx": Library("pgx_adapter", "pgx", "pgx>=2.6"),
    "gymnax": Library("gymnax_adapter", "gymnax", "gymnax>=1.1", "gymnax"),
    "jaxmarl": Library("jaxmarl_adapter", "jaxmarl", "jaxmarl>=0.2 gymnax>=1.1", "jaxmarl", True),
    "gymnasium": Library("host.gymnasium_adapter", "gymnasium", "gymnasium>=1.1", None, True),
    "pettingzoo": Library(
        "host.pettingzoo_adapter",
        "pettingzoo",
        "pettingzoo[classic]>=1.28 mpe2>=1.2",
        "pettingzoo",
        True,
    ),
    "openspiel": Library("host.openspiel_adapter", "pyspiel", "open-spiel>=2.0", "openspiel", True),
}
_BARE = "pgx"  # the library of a name with no prefix
_PACKAGES = {library.package for library in LIBRARIES.values()} | {"sparring"}
_IN_USE: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def canonical_id(name: str) -> str:
    """One spelling for each game: `pgx:connect_four` is `connect_four`."""
    prefix, game = _split(name)
    return name if prefix is None else game if prefix == _BARE else f"{prefix}:{game}"


def names_code(id: str) -> bool:
    """Whether making this environment would run a module or file of the user's."""
    prefix, game = _split(id)
    return prefix is None or (prefix == "gymnasium" and ":" in game)  # which imports MODULE:ID


def catalog() -> list[Entry]:
    """The games that are listed, whether or not their libraries are installed."""
    return [
        Entry(canonical_id(f"{prefix}:{name}"), prefix, library.extra, installed)
        for prefix, library in LIBRARIES.items()
        for installed in [_is_installed(prefix)]
        for name in library.adapter.NAMES
    ]


def make_env(config: EnvConfig, factory: Factory | None = None) -> "Env | Hosted":
    """The environment that `config` names, or that `factory` makes from its kwargs."""
    with prints_to(sys.stderr):  # stdout is for results
        env = make_unsettled(config, factory)
        if isinstance(env, HostEnv):
            from sparring.envs.host.survey import survey  # which loads Gymnasium

            is_stock = not (factory or config.kwargs or names_code(config.id))
            vector_form = env.vector_form() if is_stock else None
            spec, doubt = survey(env, config)
            spec = config.amend(spec)
            if env.is_inferred:
                config = config.settled_as(spec)
            return Hosted(spec, config, factory, doubt, vector_form)
    env = copy.copy(env)  # a factory may hand out one instance many times
    env.spec = config.amend(env.spec)
    return env


def open_game(config: EnvConfig, factory: Factory | None = None) -> HostEnv:
    """One more copy of a Python game. Its settled spec is `Hosted.spec`, and not its own."""
    game = make_unsettled(config, factory)
    if not isinstance(game, HostEnv):
        raise UsageError(f"{config.id} made a JAX game. Return the same kind of game every time.")
    return game


def make_unsettled(config: EnvConfig, factory: Factory | None = None) -> "Env | HostEnv":
    """The game as its adapter gives it, with no survey and no overrides."""
    try:
        if factory is None and _split(config.id)[0]:
            env = _from_library(config)
        else:
            env = _from_factory(config, _find_factory(config.id) if factory is None else factory)
    except SparringError:
        raise
    except Exception as error:
        raise _blame(config, error) from error
    is_inferred = isinstance(env, HostEnv) and env.is_inferred
    if not is_inferred and (config.roles, config.show_seat) != (None, None):
        raise UsageError(
            f"{config.id} fixes its own roles. Leave out env.roles and env.show_seat, which are "
            "for PettingZoo's and OpenSpiel's games of several seats."
        )
    return env


def _split(name: str) -> tuple[str | None, str]:
    """The library's prefix and its name for the game. Code has no prefix."""
    prefix, colon, game = name.partition(":")
    if not colon:
        return _BARE, name
    if (prefix := prefix.lower()) == "pettingzoo":
        game = re.sub(r"_v(?=\d+$)", "-v", game)
    return (prefix, game) if prefix in LIBRARIES else (None, name)


def _is_installed(prefix: str) -> bool:
    package = LIBRARIES[prefix].package
    return sys.modules.get(package) is not None or importlib.util.find_spec(package) is not None


def _from_library(config: EnvConfig) -> "Env | HostEnv":
    prefix, name = _split(config.id)
    assert prefix
    library = LIBRARIES[prefix]
    if name in library.adapter.DOWNLOADS:
        raise UsageError(
            f"{config.id} needs a download ({library.adapter.DOWNLOADS[name]}), which Sparring "
            "does not make. Build the game in a factory of your own, file.py:NAME."
        )
    if not _is_installed(prefix):
        raise UsageError(f"{config.id} needs {prefix}. Run: {library.install}")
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
    return import_named(id, lambda found: callable(found) or _is_game(found))


def _is_game(found: Any) -> bool:
    return isinstance(found, tuple) or any(
        base.__module__.partition(".")[0] in _PACKAGES for base in type(found).__mro__
    )


def _from_factory(config: EnvConfig, factory: Any) -> "Env | HostEnv":
    if callable(factory):
        made = factory(**checked(config.id, config.kwargs, parameters_of(factory)))
    elif config.kwargs:
        raise UsageError(
            f"{config.id} is a ready game, so env.kwargs cannot reach it. "
            "Name a function or class that makes the game."
        )
    else:
        made = factory
    env = _adapted(config, made)
    if isinstance(env, HostEnv) and hasattr(made, "reset"):  # it holds the state of one game
        core = getattr(made, "unwrapped", made)
        if made is factory or id(core) in _IN_USE:
            return _adapted(config, _copied(config, made))
        _IN_USE[id(core)] = core
    return env


def _adapted(config: EnvConfig, made: Any) -> "Env | HostEnv":
    contract = sys.modules.get("sparring.envs.contract")
    if isinstance(made, HostEnv) or (contract and isinstance(made, contract.Env)):
        _require_spec(config, getattr(made, "spec", None))
        return made
    # A library that is not loaded did not make it. Python's come first, and so load no JAX.
    for library in reversed(LIBRARIES.values()):
        if library.package in sys.modules and (env := library.adapter.wrap(made)):
            return env
    raise UsageError(
        f"{config.id} returned {type(made).__name__}. A factory must return an environment of "
        f"{', '.join(LIBRARIES)}, or a sparring.envs.Env. Subclass one of theirs."
    )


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


def _unknown(id: str) -> UsageError:
    if id.endswith(".py"):
        return UsageError(f"Name the function in {id} that makes the game: {id}:NAME.")
    return UsageError(f"There is no environment {id!r}. {_suggest(id.rpartition(':')[2])}")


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
    return f"{hint}`sparring envs` lists what can be named."


def _blame(config: EnvConfig, error: Exception) -> UsageError:
    """The command shows no traceback, so say where the game's own code failed."""
    for prefix, library in LIBRARIES.items():
        if isinstance(error, ModuleNotFoundError) and error.name == library.package:
            return UsageError(f"{config.id} needs {prefix}. Run: {library.install}")
    given = ", ".join(f"env.kwargs.{name}={value!r}" for name, value in config.kwargs.items())
    return UsageError(
        f"{config.id} could not be made{given and f' with {given}'}. {located(error)}"
    )
