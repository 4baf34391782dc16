"""PBT and CSO against random search, from a learning rate drawn log-uniformly on [1e-6, 0.1].

Eight members, equal steps and five seeds. A seed gives every method the same first draw.

Usage: python -m benchmarks.evolution [board] [control]
"""

import sys

from benchmarks.common import match, report, train

SEARCH = ("population.size=8", "population.search.lr={low: 1e-6, high: 0.1, scale: log}")


def champions(name, env, seeds, *settings):
    """By method, one run a seed."""
    settings += ("--seeds", f"{seeds[0]}-{seeds[-1]}")
    roots = {
        method: train(f"{name}-{method}", env, *SEARCH, f"population.evolve={method}", *settings)
        for method in ("none", "pbt", "cso")
    }
    return {method: [root / f"seed-{seed}" for seed in seeds] for method, root in roots.items()}


def board():
    small = ("network.kind=mlp", "network.hidden=[64,64]", "rollout.envs=64")
    seeds = range(5, 10)  # 0 to 4 informed the defaults
    runs = champions("evolve-board", "connect_four", seeds, *small, "--steps", "3M")
    for method in ("pbt", "cso"):
        pairs = zip(runs[method], runs["none"], strict=True)
        scores = [
            match(*pair, "--greedy", "--opening", 4, "--games", 2000)["score"] for pair in pairs
        ]
        report(f"Connect Four, {method} against random search", scores)


def control():
    runs = champions(
        "evolve-control", "gymnax:Pendulum-v1", range(5), "rollout.updates=2", "--steps", "3M"
    )
    for method, own in runs.items():
        returns = [match(run, "--greedy")["mean_return"] for run in own]
        report(f"Pendulum, {method}, return", returns, ".0f")


PARTS = {part.__name__: part for part in (board, control)}
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
