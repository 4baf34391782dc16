"""Games written in Python: poker's exploitability, and speed beside Stable-Baselines3.

Usage: python -m benchmarks.python_games [kuhn] [leduc] [connect_four] [cartpole]
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.cartpole import SETTINGS
from benchmarks.common import SEEDS, match, peer, report, sparring, speed, train


def poker(game, steps):
    folder = train(game, f"openspiel:{game}", "--steps", steps, "--seeds", f"0-{SEEDS[-1]}")
    answers = [
        json.loads(sparring("eval", folder / f"seed-{seed}", "--exploitability", "--json"))
        for seed in SEEDS
    ]
    values = [answer["exploitability"][0]["value"] for answer in answers]
    report(f"{game}, exploitability", values, ".4f")


def kuhn():
    poker("kuhn_poker", 3_000_000)


def leduc():
    poker("leduc_poker", 10_000_000)


def connect_four():
    def row(seed):
        game = "pettingzoo:classic/connect_four-v3"
        run = train(f"pettingzoo-{seed}", game, "--steps", 2**19, "--seed", seed)
        with ThreadPoolExecutor() as threads:
            bare = [
                threads.submit(peer, sys.executable, "bare_connect_four.py", 2**16) for _ in "ab"
            ]
        return {
            "Sparring": speed(run),
            "MaskablePPO": peer(sys.executable, "sb3_connect_four.py", 2**16, seed),
            "the bare game on both cores": sum(each.result() for each in bare),
        }

    compare("Connect Four", [row(seed) for seed in SEEDS])


def cartpole():
    runs, rows = [], []
    for seed in SEEDS:
        arguments = (*SETTINGS, "--steps", 2**20, "--seed", seed)
        runs.append(train(f"gymnasium-{seed}", "gymnasium:CartPole-v1", *arguments))
        theirs = peer(sys.executable, "sb3_cartpole.py", 2**17, seed)
        rows.append({"Sparring": speed(runs[-1]), "Stable-Baselines3": theirs})
    compare("CartPole", rows)
    report("CartPole, return", [match(run, "--games", 64)["mean_return"] for run in runs], ".0f")


def compare(what, rows):
    speeds = {name: report(f"{what}, {name}", [r[name] for r in rows], ",.0f") for name in rows[0]}
    ours = speeds.pop("Sparring")
    for name, theirs in speeds.items():
        print(f"{what}, times {name}: {ours / theirs:.2f}", flush=True)


PARTS = {part.__name__: part for part in (kuhn, leduc, connect_four, cartpole)}
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
