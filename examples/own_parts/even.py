"""A sampler that prefers even matches: league.sampler=examples/own_parts/even.py:even"""


def even(stats, options, xp):
    return stats.win_rate * (1 - stats.win_rate) + options.smoothing
