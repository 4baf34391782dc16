"""The speed of games written in Python, beside peers and the bare game.

Usage: python -m benchmarks.python_games [connect_four] [bare_game] [cartpole]
"""

import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.cartpole import SETTINGS
from benchmarks.common import SEEDS, compare_speeds, match, peer, report, speed, train


def connect_four_speed(seed):
    game = "pettingzoo:classic/connect_four-v3"
    return speed(train(f"pettingzoo-{seed}", game, "--steps", 2**18, "--seed", seed))


def connect_four():
    def row(seed):
        return {
            "Sparring": connect_four_speed(seed),
            "MaskablePPO": peer(sys.executable, "sb3_connect_four.py", "defaults", 2**14, seed),
            "MaskablePPO, lean": peer(sys.executable, "sb3_connect_four.py", "lean", 2**15, seed),
        }

    compare_speeds("Connect Four", [row(seed) for seed in SEEDS])


def bare_game():
    def row(seed):
        ours = connect_four_speed(seed)
        with ThreadPoolExecutor() as threads:
            bare = [
                threads.submit(peer, sys.executable, "bare_connect_four.py", 2**15) for _ in "ab"
            ]
        return {"Sparring": ours, "the bare game on both cores": sum(e.result() for e in bare)}

    compare_speeds("Connect Four", [row(seed) for seed in SEEDS])


def cartpole():
    runs, rows = [], []
    for seed in SEEDS:
        arguments = (*SETTINGS, "--steps", 2**21, "--seed", seed)
        runs.append(train(f"gymnasium-{seed}", "gymnasium:CartPole-v1", *arguments))
        theirs = peer(sys.executable, "sb3_cartpole.py", 2**17, seed)
        rows.append({"Sparring": speed(runs[-1]), "Stable-Baselines3": theirs})
    compare_speeds("CartPole", rows)
    report("CartPole, return", [match(run, "--games", 64)["mean_return"] for run in runs], ".0f")


PARTS = {part.__name__: part for part in (connect_four, bare_game, cartpole)}
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
