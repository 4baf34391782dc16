"""The interface of a game written in JAX, which subclasses `Env`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparring.agents.records import Movers
    from sparring.core.spaces import NOBODY, ActionSpace, EnvSpec, ObservationField, Role
    from sparring.envs.contract import Env, TimeStep
    from sparring.nets.distributions import Action

__all__ = [
    "NOBODY",
    "Action",
    "ActionSpace",
    "Env",
    "EnvSpec",
    "Movers",
    "ObservationField",
    "Role",
    "TimeStep",
]

_HOMES = {
    "agents.records": ("Movers",),
    "core.spaces": ("NOBODY", "ActionSpace", "EnvSpec", "ObservationField", "Role"),
    "envs.contract": ("Env", "TimeStep"),
    "nets.distributions": ("Action",),
}


def __getattr__(name: str) -> Any:
    """Names load on first use, so that the workers of a Python game do not wait for JAX."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"sparring.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
