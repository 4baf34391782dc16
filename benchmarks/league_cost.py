"""Connect Four's speed with a league, beside plain self-play.

Usage: python -m benchmarks.league_cost
"""

from benchmarks.common import SEEDS, report, speed, train


def steps_per_second(sampler, seed):
    arguments = (f"league.sampler={sampler}", "--minutes", 0.3, "--seed", seed)
    return speed(train(f"connect_four-{sampler}-{seed}", "connect_four", *arguments))


if __name__ == "__main__":
    pairs = [(steps_per_second("self", seed), steps_per_second("pfsp", seed)) for seed in SEEDS]
    report("self, steps/s", [alone for alone, _ in pairs], ",.0f")
    report("pfsp, steps/s", [in_league for _, in_league in pairs], ",.0f")
    report("pfsp over self", [in_league / alone for alone, in_league in pairs], ".2f")
