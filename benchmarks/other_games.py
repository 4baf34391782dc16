"""The same defaults on other games for 1M steps: against random play, and against their past.

Usage: python -m benchmarks.other_games [SEED ...]
"""

import json
import sys

from benchmarks.common import SEEDS, report, sparring, train

EARLY = 5  # of about 20 snapshots, so at a quarter of the steps

for game in ("othello", "hex", "backgammon"):
    rows = []
    for seed in map(int, sys.argv[1:]) if sys.argv[1:] else SEEDS:
        run = train(f"{game}-{seed}", game, "--steps", "1M", "--seed", seed)
        agents = (run, "random", f"{run}@{EARLY}")
        result = sparring("eval", *agents, "--greedy", "--opening", 2, "--games", 200, "--json")
        rows.append([each["score"] for each in json.loads(result)["matches"][:2]])
    against_random, against_early = zip(*rows, strict=True)
    report(f"{game}, against random", against_random)
    report(f"{game}, against itself at a quarter of the steps", against_early)
