"""Connect Four: strength and overhead after 3 minutes, and a league's cost.

Usage: python -m benchmarks.connect_four [strength] [league]
"""

import multiprocessing
import sys

from benchmarks.common import SEEDS, report, speed, train
from benchmarks.overhead import report_shares, timed_run
from benchmarks.tree_search import score_against_mcts


def score(run, simulations, seed):
    return score_against_mcts(run, simulations, seed=seed)


def strength():
    timed = [timed_run("connect_four", 3, seed) for seed in SEEDS]
    runs, shares = zip(*timed, strict=True)
    report("steps/s", [speed(run) for run in runs], ",.0f")
    report_shares("connect_four", shares)
    with multiprocessing.get_context("spawn").Pool() as workers:  # JAX does not survive a fork
        for simulations in (1000, 100):
            matches = [(run, simulations, seed) for run, seed in zip(runs, SEEDS, strict=True)]
            report(f"score at {simulations} simulations", workers.starmap(score, matches))


def league():
    def steps_per_second(sampler, seed):
        arguments = (f"league.sampler={sampler}", "--minutes", 0.3, "--seed", seed)
        return speed(train(f"connect_four-{sampler}-{seed}", "connect_four", *arguments))

    pairs = [(steps_per_second("self", seed), steps_per_second("pfsp", seed)) for seed in SEEDS]
    report("self, steps/s", [alone for alone, _ in pairs], ",.0f")
    report("pfsp, steps/s", [in_league for _, in_league in pairs], ",.0f")
    report("pfsp over self", [in_league / alone for alone, in_league in pairs], ".2f")


PARTS = {part.__name__: part for part in (strength, league)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
