"""Eviction from a run's league, which keeps the snapshots spread over the whole run."""

import numpy as np

from sparring.league.samplers.contract import Stats
from sparring.league.settings import SamplerSettings


def thinned_slot(
    stats: Stats, settings: SamplerSettings, pinned: np.ndarray, protected: np.ndarray
) -> int:
    """The slot to evict, given snapshots in id order; -1 if all are `protected`.

    The newest snapshots fill half of the league. Of the older ones, the one that leaves the
    smallest gap is evicted. Eviction by priority still comes first, with this rule breaking ties.
    The run's first snapshot is evicted last, unless the sampler would treat it as one of the
    newest.
    """
    ids, needed = stats.ids, settings.chosen.needs_newest
    is_recent = np.arange(len(ids))[::-1] < max(settings.capacity // 2, needed) - 1
    around = np.pad(ids, 1, mode="edge")
    gaps = np.where(is_recent, 0, around[2:] - around[:-2])
    is_first = ~pinned & (np.cumsum(~pinned) == 1)
    if np.sum(~pinned) <= needed:
        is_first, gaps = np.zeros_like(is_first), np.zeros_like(gaps)
    priority = stats.priority * (settings.eviction_rule == "priority")
    slot = np.lexsort((ids, gaps, is_recent, priority, is_first, protected))[0]
    return -1 if protected[slot] else int(slot)
