"""The sampler interface.

A sampler is written once over an array namespace `xp`: NumPy for the league on disk, `jax.numpy`
for the pool on the device. So it must not branch on an array's value or change its shape.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import Field

from sparring.core.settings import Settings

Array = Any  # a NumPy or JAX array over slots; JAX's type cannot be named without importing it
Namespace = Any


class Options(Settings):
    """The settings that samplers read."""

    sampler: str = Field(
        default="pfsp",
        description="How opponents are sampled from the snapshots; `FILE.py:NAME` is your own",
    )
    exponent: float = Field(
        default=2.0, ge=0, description="pfsp: higher values prefer hard opponents more strongly"
    )
    smoothing: float = Field(
        default=0.01, ge=0, description="pfsp: sampling weight of an opponent that always loses"
    )
    results_window: int = Field(
        default=128, ge=1, description="Number of recent games in each win rate"
    )
    temperature: float = Field(
        default=1.0, gt=0, description="plr, softmax: lower values favour high priorities more"
    )
    staleness: float = Field(
        default=0.3,
        ge=0,
        le=1,
        description="plr: fraction of opponents sampled by time since last played",
    )


class Stats(NamedTuple):
    """What a sampler is given: arrays with one entry for each slot, in any order."""

    ids: Array
    """Each snapshot's id. Ids grow with time, and -1 marks an empty slot."""
    win_rate: Array
    """The learner's recent score against it: 0.5 in an even match, and 0 before any game."""
    priority: Array
    """The priority that the run, or your own loop, gave it."""
    age: Array
    """The number of calls that sampled or added since it was last used."""


@dataclasses.dataclass(frozen=True)
class Sampler:
    """A sampler's function, and what it needs. A plain function gets these defaults.

    Args:
        weights: `weights(stats, options, xp)` returns a weight from 0 up for each slot. `options`
            has the league's settings as attributes, and `xp` is NumPy or `jax.numpy`. Empty slots
            are ignored, and the rest are normalised. If all are 0, the draw is uniform.
    """

    weights: Callable[[Stats, Options, Namespace], Array]
    needs_wins: bool = False
    """It reads win rates, so a cooperative game refuses it."""
    reads_priorities: bool = False
    """It reads priorities. In a cooperative game, a run then measures regret for them."""
    in_proportion: bool = False
    """Priorities must be 0 or more, and a full league evicts the lowest."""
    needs_newest: int = 1
    """How many of the newest snapshots a run's league must keep."""
    newest_share: float | None = None
    """In a `League` or `Pool`, the default `self_share`, which goes to the newest snapshot."""

    def __call__(self, stats: Stats, options: Options, xp: Namespace) -> Array:
        return self.weights(stats, options, xp)

    def __post_init__(self) -> None:
        # Leads `inspect.unwrap` to the function, and so to the module that defines this sampler.
        object.__setattr__(self, "__wrapped__", self.weights)


def normalised(weights: Array, stats: Stats, xp: Namespace, fallback: Array = None) -> Array:
    """Weights as probabilities over the filled slots; `fallback`, or uniform, if all are 0."""
    filled = stats.ids >= 0
    if fallback is None:
        fallback = filled / xp.maximum(xp.sum(filled), 1)
    weights = xp.where(filled, weights, 0.0)
    total = xp.sum(weights)
    return xp.where(total > 0, weights / xp.where(total > 0, total, 1), fallback)


def scaled_priorities(stats: Stats, xp: Namespace) -> Array:
    """Priorities scaled to [0, 1], so that their powers cannot overflow or all underflow."""
    priority = xp.where(stats.ids >= 0, xp.maximum(stats.priority, 0.0), 0.0)
    top = xp.max(priority)
    return priority / xp.where(top > 0, top, 1)
