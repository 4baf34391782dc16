"""The Nash mixture. Compiled code cannot solve for it, so it is passed in as the priorities."""

from sparring.league.samplers.contract import (
    Array,
    Namespace,
    Options,
    Sampler,
    Stats,
    scaled_priorities,
)


def _weights(stats: Stats, options: Options, xp: Namespace) -> Array:
    return scaled_priorities(stats, xp)


SAMPLER = Sampler(_weights, needs_wins=True, reads_priorities=True, in_proportion=True)
