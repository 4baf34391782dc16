"""Sampling probabilities, ageing and eviction, shared by the trainer, `League` and `Pool`."""

import numpy as np

from sparring.league.samplers.contract import Array, Namespace, Stats, normalised
from sparring.league.samplers.recent import newest
from sparring.league.settings import SamplerSettings


def probabilities(
    stats: Stats, settings: SamplerSettings, xp: Namespace = np, *, newest_share: float = 0.0
) -> Array:
    """Each slot's sampling probability: 0 for an empty slot, and all 0 if every slot is empty.

    `newest_share` of the probability goes to the newest snapshot. A trainer, which plays its
    current weights itself, leaves it at 0.
    """
    probs = normalised(settings.chosen(stats, settings, xp), stats, xp)
    return (1 - newest_share) * probs + newest_share * newest(stats, settings, xp)


def aged(stats: Stats, used_mask: Array, xp: Namespace = np) -> Stats:
    """Ages after a sample or an add: 0 if used, otherwise +1. No change if none is used."""
    older = xp.where(used_mask | (stats.ids < 0), 0, stats.age + 1)
    return stats._replace(age=xp.where(xp.any(used_mask), older, stats.age))


def eviction_slot(
    stats: Stats, settings: SamplerSettings, protected_mask: Array = None, xp: Namespace = np
) -> Array:
    """The slot for a new snapshot, or -1 if all are protected.

    An empty slot comes first, then the one that the eviction rule ranks lowest, then the oldest.
    """
    empty = stats.ids < 0
    allowed = ~empty if protected_mask is None else ~empty & ~protected_mask
    if settings.eviction_rule == "probability":
        rank = probabilities(stats, settings, xp)
    else:
        rank = stats.priority if settings.eviction_rule == "priority" else stats.ids
    least = allowed & (rank <= xp.min(xp.where(allowed, rank, xp.max(rank))))
    oldest = xp.argmin(xp.where(least, stats.ids, xp.max(stats.ids) + 1))
    return xp.where(xp.any(empty), xp.argmax(empty), xp.where(xp.any(allowed), oldest, -1))


def win_rate(scores: Array, xp: Namespace = np) -> Array:
    """The mean score along the last axis, or 0. A negative or NaN entry is an unplayed game."""
    played = scores >= 0
    return scores.sum(axis=-1, where=played) / xp.maximum(played.sum(axis=-1), 1)
