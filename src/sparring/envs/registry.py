"""Every library of games, by its prefix. A new adapter is its own file, and a line here."""

import importlib
import importlib.util
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

if TYPE_CHECKING:
    from sparring.envs.contract import Env
    from sparring.envs.python.contract import PythonEnv


class Adapter(Protocol):
    """What an adapter's module offers. It can be imported without its library."""

    NAMES: tuple[str, ...]  # those that `sparring envs` lists

    def make(self, name: str, kwargs: Mapping[str, Any]) -> "Env | PythonEnv | None":
        """The game of this name, or None if the library has none."""

    def wrap(self, made: Any) -> "Env | PythonEnv | None":
        """What a user's factory made, or None if it is not this library's."""


class Library(NamedTuple):
    module: str  # the adapter's, under sparring.envs
    package: str  # the name that the library is imported by
    requirements: str  # separated by spaces
    extra: str | None = None
    has_more: bool = False  # its adapter's NAMES are only a sample
    downloads: Mapping[str, str] = {}  # names that are refused, and what each would fetch

    @property
    def install(self) -> str:
        return "pip install " + " ".join(f'"{each}"' for each in self.requirements.split())

    @property
    def adapter(self) -> Adapter:
        return cast(Adapter, importlib.import_module(f"sparring.envs.{self.module}"))

    @property
    def is_installed(self) -> bool:
        return bool(sys.modules.get(self.package) or importlib.util.find_spec(self.package))


LIBRARIES = {
    "pgx": Library(
        "pgx_adapter", "pgx", "pgx>=2.6", downloads={"bridge_bidding": "a table of solved deals"}
    ),
    "gymnax": Library(
        "gymnax_adapter",
        "gymnax",
        "gymnax>=1.1",
        extra="gymnax",
        downloads={"MNISTBandit-bsuite": "the MNIST images"},
    ),
    "jaxmarl": Library(
        "jaxmarl_adapter", "jaxmarl", "jaxmarl>=0.2 gymnax>=1.1", extra="jaxmarl", has_more=True
    ),
    "gymnasium": Library("python.gymnasium_adapter", "gymnasium", "gymnasium>=1.1", has_more=True),
    "pettingzoo": Library(
        "python.pettingzoo_adapter",
        "pettingzoo",
        "pettingzoo[classic]>=1.28 mpe2>=1.2",
        extra="pettingzoo",
        has_more=True,
    ),
    "openspiel": Library(
        "python.openspiel_adapter", "pyspiel", "open-spiel>=2.0", extra="openspiel", has_more=True
    ),
}
