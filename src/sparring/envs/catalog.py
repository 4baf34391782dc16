"""From a name to an environment. Importing this starts no JAX backend and no game library."""

import copy
import difflib
import importlib
import importlib.util
import traceback
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from sparring.core.errors import SparringError, UsageError
from sparring.envs.arguments import checked, parameters_of
from sparring.envs.config import EnvConfig
from sparring.envs.factories import import_callable

if TYPE_CHECKING:
    from sparring.envs.contract import Env


class Adapter(Protocol):
    """What an adapter's module offers. It can be imported without its library."""

    NAMES: tuple[str, ...]
    DOWNLOADS: Mapping[str, str]  # names that are refused, and what each would fetch

    def make(self, name: str, kwargs: Mapping[str, Any]) -> "Env | None": ...

    def wrap(self, made: Any) -> "Env | None": ...


class Library(NamedTuple):
    module: str
    requirement: str
    extra: str | None = None

    @property
    def adapter(self) -> Adapter:
        return cast(Adapter, importlib.import_module(self.module))


class Entry(NamedTuple):
    """A game that can be named."""

    name: str
    library: str
    extra: str | None
    installed: bool


# Each prefix is also the name that its library is imported by.
LIBRARIES = {
    "pgx": Library("sparring.envs.pgx_adapter", "pgx>=2.6"),
    "gymnax": Library("sparring.envs.gymnax_adapter", "gymnax>=1.1", extra="gymnax"),
}
_BARE = "pgx"  # the library of a name with no prefix
_UNSUPPORTED = ("gymnasium", "pettingzoo", "openspiel", "jaxmarl")


def canonical_id(name: str) -> str:
    """One spelling for each game: `pgx:connect_four` is `connect_four`."""
    prefix, game = _split(name)
    return name if prefix is None else game if prefix == _BARE else f"{prefix}:{game}"


def names_code(id: str) -> bool:
    """Whether making this environment would run a module or file of the user's."""
    return _split(id)[0] is None


def catalog() -> list[Entry]:
    """Every game that can be named, whether or not its library is installed."""
    return [
        Entry(canonical_id(f"{prefix}:{name}"), prefix, library.extra, _is_installed(prefix))
        for prefix, library in LIBRARIES.items()
        for name in library.adapter.NAMES
    ]


def make_env(config: EnvConfig, factory: Callable[..., Any] | None = None) -> "Env":
    """The environment that `config` names, or that `factory` makes from its kwargs."""
    try:
        if factory is None and not names_code(config.id):
            env = _from_library(config)
        else:
            env = _from_factory(config, factory or _find_factory(config.id))
    except SparringError:
        raise
    except Exception as error:
        raise _blame(config, error) from error
    env = copy.copy(env)  # a factory may hand out one instance many times
    env.spec = config.amend(env.spec)
    return env


def _split(name: str) -> tuple[str | None, str]:
    """The library's prefix and its name for the game. Code has no prefix."""
    prefix, colon, game = name.partition(":")
    if not colon:
        return _BARE, name
    known = prefix.lower() in (*LIBRARIES, *_UNSUPPORTED)
    return (prefix.lower(), game) if known else (None, name)


def _is_installed(prefix: str) -> bool:
    return importlib.util.find_spec(prefix) is not None


def _from_library(config: EnvConfig) -> "Env":
    prefix, name = _split(config.id)
    if prefix not in LIBRARIES:
        raise UsageError(
            f"{prefix}: environments are not supported by this release. {_suggest(name)}"
        )
    library = LIBRARIES[prefix]
    if name in library.adapter.DOWNLOADS:
        raise UsageError(
            f"{config.id} needs a download ({library.adapter.DOWNLOADS[name]}), which Sparring "
            "does not make. Build the game in a factory of your own, file.py:NAME."
        )
    if not _is_installed(prefix):
        raise UsageError(f'{config.id} needs {prefix}. Run: pip install "{library.requirement}"')
    env = library.adapter.make(name, config.kwargs)
    if env is None:
        raise _unknown(config.id)
    return env


def _find_factory(id: str) -> Callable[..., Any]:
    if not id.rpartition(":")[2].isidentifier():  # a misspelt prefix, more likely than code
        raise _unknown(id)
    return import_callable(id)


def _from_factory(config: EnvConfig, factory: Callable[..., Any]) -> "Env":
    from sparring.envs.contract import Env

    made = factory(**checked(config.id, config.kwargs, parameters_of(factory)))
    if isinstance(made, Env):
        return made
    for library in LIBRARIES.values():
        if env := library.adapter.wrap(made):
            return env
    raise UsageError(
        f"{config.id} returned {type(made).__name__}. "
        f"A factory must return an environment of {' or '.join(LIBRARIES)}."
    )


def _unknown(id: str) -> UsageError:
    if id.endswith(".py"):
        return UsageError(f"Name the function in {id} that makes the game: {id}:NAME.")
    return UsageError(f"There is no environment {id!r}. {_suggest(id.rpartition(':')[2])}")


def _suggest(name: str) -> str:
    """The nearest names in any library, and where to find the rest."""
    names = {entry.name.rpartition(":")[2].lower(): entry.name for entry in catalog()}
    name = name.rpartition("/")[2].lower()
    nearest = (
        [name]
        if name in names
        else [known for known in names if name and known.startswith(name)]
        or difflib.get_close_matches(name, names, cutoff=0.7)
    )
    hint = f"Did you mean {' or '.join(names[key] for key in nearest[:3])}? " if nearest else ""
    return f"{hint}`sparring envs` lists what can be named."


def _blame(config: EnvConfig, error: Exception) -> UsageError:
    """The command shows no traceback, so say where the game's own code failed."""
    given = ", ".join(f"env.kwargs.{name}={value!r}" for name, value in config.kwargs.items())
    frame = traceback.extract_tb(error.__traceback__)[-1]
    cause = ": ".join([type(error).__name__, *str(error).splitlines()[:1]])
    return UsageError(
        f"{config.id} could not be made{given and f' with {given}'}. "
        f"{cause} ({frame.filename}, line {frame.lineno})"
    )
