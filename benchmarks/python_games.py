"""Games written in Python: poker's exploitability, and speed beside peers and the bare game.

Usage: python -m benchmarks.python_games [kuhn] [leduc] [connect_four] [bare_game] [cartpole]
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.cartpole import SETTINGS
from benchmarks.common import (
    SEEDS,
    compare_speeds,
    match,
    peer,
    report,
    sparring,
    speed,
    train,
)


def poker(game, steps):
    # Leduc's seeds 0 to 2 were studied while the defaults were chosen.
    folder = train(game, f"openspiel:{game}", "--steps", steps, "--seeds", "3-5")
    runs = [folder / f"seed-{seed}" for seed in (3, 4, 5)]
    answers = [json.loads(sparring("eval", run, "--exploitability", "--json")) for run in runs]
    values = [answer["exploitability"][0]["value"] for answer in answers]
    report(f"{game}, exploitability", values, ".4f")


def kuhn():
    poker("kuhn_poker", 3_000_000)


def leduc():
    poker("leduc_poker", 10_000_000)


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


PARTS = {part.__name__: part for part in (kuhn, leduc, connect_four, bare_game, cartpole)}
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
