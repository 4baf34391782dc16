"""Connect Four after 3 minutes with the defaults, against tree search."""

from concurrent.futures import ProcessPoolExecutor

import sparring
from benchmarks.common import SEEDS, report, speed, train
from benchmarks.tree_search import score_against_mcts


def score(run, simulations, seed):
    return score_against_mcts(sparring.load(run), simulations, seed=seed)


if __name__ == "__main__":
    runs = [train(f"connect_four-{s}", "connect_four", "--minutes", 3, "--seed", s) for s in SEEDS]
    report("steps/s", [speed(run) for run in runs], ",.0f")
    with ProcessPoolExecutor() as workers:
        for simulations in (100, 1000):
            scores = workers.map(score, runs, [simulations] * len(runs), SEEDS)
            report(f"score at {simulations} simulations", list(scores))
