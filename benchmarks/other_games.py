"""The same defaults on other games for 20 s: against random play, and against their own past."""

import json

from benchmarks.common import SEEDS, report, sparring, speed, summary, train

for game in ("othello", "hex", "backgammon"):
    rows = []
    for seed in SEEDS:
        run = train(f"{game}-{seed}", game, "--minutes", 1 / 3, "--seed", seed)
        snapshots = json.loads(sparring("snapshots", run, "--json"))["snapshots"]
        early = min(
            snapshots, key=lambda each, run=run: abs(each["steps"] - summary(run)["steps"] / 4)
        )
        agents = (run, "random", f"{run}@{early['id']}")
        result = sparring("eval", *agents, "--greedy", "--opening", 2, "--games", 400, "--json")
        rows.append([*(each["score"] for each in json.loads(result)["matches"][:2]), speed(run)])
    against_random, against_early, speeds = zip(*rows, strict=True)
    report(f"{game}, against random", against_random)
    report(f"{game}, against itself at a quarter of the steps", against_early)
    report(f"{game}, steps/s", speeds, ",.0f")
