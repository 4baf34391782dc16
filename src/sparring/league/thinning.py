"""Who leaves a run's league, so that what stays covers the whole run."""

import numpy as np

from sparring.league.samplers.contract import Stats
from sparring.league.settings import SamplerSettings


def thinned_slot(
    stats: Stats, settings: SamplerSettings, pinned: np.ndarray, spared: np.ndarray
) -> int:
    """The slot to empty, of snapshots in the order of their ids; -1 if all are `spared`.

    Half of the league is the newest snapshots. Of the older ones, that goes which leaves the
    smallest gap. A sampler that evicts by priority still does, and thins among equals. The run's
    own first snapshot goes last, unless the sampler would draw it as one of the newest.
    """
    ids, needed = stats.ids, settings.chosen.needs_newest
    is_recent = np.arange(len(ids))[::-1] < max(settings.capacity // 2, needed) - 1
    around = np.pad(ids, 1, mode="edge")
    gaps = np.where(is_recent, 0, around[2:] - around[:-2])
    is_first = ~pinned & (np.cumsum(~pinned) == 1)
    if np.sum(~pinned) <= needed:
        is_first, gaps = np.zeros_like(is_first), np.zeros_like(gaps)
    priority = stats.priority * (settings.eviction_rule == "priority")
    slot = np.lexsort((ids, gaps, is_recent, priority, is_first, spared))[0]
    return -1 if spared[slot] else int(slot)
