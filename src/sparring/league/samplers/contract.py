"""The sampler interface.

A sampler is written once over an array namespace `xp`: NumPy for the league on disk, `jax.numpy`
for the pool on the device. So it must not branch on an array's value or change its shape.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import Field

from sparring.core.settings import Settings

Array = Any  # a NumPy or JAX array over slots; JAX's type cannot be named without importing it
Namespace = Any


class Options(Settings):
    """The settings that samplers read."""

    sampler: str = Field(default="pfsp", description="How opponents are sampled from the snapshots")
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
    """One learner's statistics for each slot. Slots may come in any order."""

    ids: Array  # integers that grow with time; -1 marks an empty slot
    win_rate: Array  # the learner's, where an even match is 0.5; 0 before any game
    priority: Array
    age: Array  # calls that sampled or added since the slot was last used


class Sampler(NamedTuple):
    # Non-negative, one for each slot. The caller masks empty slots and normalises.
    weights: Callable[[Stats, Options, Namespace], Array]
    needs_wins: bool = False  # reads win rates, so it cannot be used in a cooperative game
    reads_priorities: bool = False  # in a cooperative game, a run then measures regret for it
    in_proportion: bool = False  # priorities must be non-negative, and the lowest is evicted
    needs_newest: int = 1  # how many of the newest snapshots a thinned league must keep for it
    # In a `League` or `Pool`, the default `self_share`, which goes to the newest snapshot.
    newest_share: float | None = None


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
