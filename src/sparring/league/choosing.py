"""Sampling probabilities, ageing and eviction, shared by the trainer, `League` and `Pool`."""

import numpy as np

from sparring.league.samplers.contract import Array, Namespace, Stats, normalised
from sparring.league.samplers.recent import newest
from sparring.league.settings import SamplerSettings


def probabilities(
    stats: Stats, settings: SamplerSettings, xp: Namespace = np, *, newest_share: float = 0.0
) -> Array:
    """Each slot's chance of being drawn: 0 for an empty slot, and all 0 if every slot is empty.

    `newest_share` of the draws are set aside for the newest snapshot. A trainer, which plays its
    current weights itself, leaves it at 0.
    """
    chances = normalised(settings.chosen.weights(stats, settings, xp), stats, xp)
    return (1 - newest_share) * chances + newest_share * newest(stats, settings, xp)


def aged(stats: Stats, used_mask: Array, xp: Namespace = np) -> Stats:
    """After a draw or an add: used slots go to age 0 and the rest gain 1, unless none was used."""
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
        worth = probabilities(stats, settings, xp)
    else:
        worth = stats.priority if settings.eviction_rule == "priority" else stats.ids
    least = allowed & (worth <= xp.min(xp.where(allowed, worth, xp.max(worth))))
    oldest = xp.argmin(xp.where(least, stats.ids, xp.max(stats.ids) + 1))
    return xp.where(xp.any(empty), xp.argmax(empty), xp.where(xp.any(allowed), oldest, -1))
