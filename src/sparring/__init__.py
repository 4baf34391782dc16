"""Train game agents by league self-play."""

import importlib
from typing import TYPE_CHECKING, Any

from sparring.core.errors import SparringError, TrainingError, UsageError

if TYPE_CHECKING:
    from sparring.api import Cluster, Round, Run, resume, train
    from sparring.loading import load
    from sparring.players.agent import Agent

    __version__: str
    """The installed release, such as `"0.1.0"`."""

__all__ = [
    "Agent",
    "Cluster",
    "Round",
    "Run",
    "SparringError",
    "TrainingError",
    "UsageError",
    "__version__",
    "load",
    "resume",
    "train",
]


def __getattr__(name: str) -> Any:
    """Names load on first use, so that `sparring.league` and `--help` do not wait for JAX."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name in __all__:
        module = "sparring.loading" if name in ("Agent", "load") else "sparring.api"
        return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
