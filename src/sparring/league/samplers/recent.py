"""Samplers that use only recency: the newest snapshot, the last few, or all equally."""

from sparring.league.samplers.contract import Array, Namespace, Options, Sampler, Stats

WINDOW = 10  # how many of the newest snapshots the `window` sampler draws from


def newest(stats: Stats, options: Options, xp: Namespace) -> Array:
    return xp.where((stats.ids == xp.max(stats.ids)) & (stats.ids >= 0), 1.0, 0.0)


def _window(stats: Stats, options: Options, xp: Namespace) -> Array:
    return xp.where(stats.ids >= xp.sort(stats.ids)[-WINDOW:][0], 1.0, 0.0)


def _uniform(stats: Stats, options: Options, xp: Namespace) -> Array:
    return xp.ones(stats.ids.shape)


NEWEST = Sampler(newest)
LAST_FEW = Sampler(_window, needs_newest=WINDOW, newest_share=0.5)
ALL = Sampler(_uniform)
