"""Connect Four after 3 minutes with the defaults, against tree search."""

import sparring
from benchmarks.common import SEEDS, report, speed, train
from benchmarks.tree_search import score_against_mcts

runs = [
    train(f"connect_four-{seed}", "connect_four", "--minutes", 3, "--seed", seed) for seed in SEEDS
]
report("steps/s", [speed(run) for run in runs], ",.0f")
for simulations in (100, 1000):
    scores = [
        score_against_mcts(sparring.load(run), simulations, seed=seed)
        for seed, run in zip(SEEDS, runs, strict=True)
    ]
    report(f"score at {simulations} simulations", scores)
