"""What a sampler is given, and what it says of itself.

Each is written once over an array namespace `xp`: NumPy for the league on disk, `jax.numpy` for
the pool on the device. So none may branch on an array's value or change its shape.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from sparring.league.settings import SamplerSettings

Array = Any  # a NumPy or JAX array over slots; JAX's type cannot be named without importing it
Namespace = Any
Options: TypeAlias = "SamplerSettings"  # whose module imports the samplers, to check their names


class Stats(NamedTuple):
    """What one learner knows of each slot. Slots may come in any order."""

    ids: Array  # integers that grow with time; -1 marks an empty slot
    win_rate: Array  # the learner's, with par at 0.5; 0 before any game
    priority: Array
    age: Array  # draws and adds since the slot was last used


Rule = Callable[[Stats, Options, Namespace], Array]


class Sampler(NamedTuple):
    weights: Rule  # at least 0 for each slot; the caller masks the empty ones and normalises
    needs_wins: bool = False  # so a cooperative game refuses it
    reads_priorities: bool = False  # in a cooperative game, a run then measures regret for it
    in_proportion: bool = False  # priorities are shares: none is negative, and the least is evicted
    needs_newest: int = 1  # how many of the newest snapshots a thinned league must keep for it
    # Where no current weights play, the newest snapshot's share, unless `self_share` is set.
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
    """From 0 to 1, so that a power of them can neither overflow nor vanish everywhere."""
    priority = xp.where(stats.ids >= 0, xp.maximum(stats.priority, 0.0), 0.0)
    top = xp.max(priority)
    return priority / xp.where(top > 0, top, 1)
