"""The samplers at equal time: each one's mean score against the others' agents of the same seed.

`uniform` is left out, as it is the same function as `fsp`.

Usage: python -m benchmarks.samplers [connect_four] [leduc_holdem]
"""

import json
import sys

from benchmarks.common import SEEDS, report, sparring, speed, train

SAMPLERS = ("self", "window", "fsp", "pfsp", "plr", "softmax")
# Minutes, and how the game is best played.
GAMES = {"connect_four": (0.3, ("--greedy", "--opening", 4)), "leduc_holdem": (0.1, ())}


def scores_in_round_robin(runs, how):
    scores = {str(run): [] for run in runs}
    for each in json.loads(sparring("eval", *runs, *how, "--games", 2000, "--json"))["matches"]:
        scores[each["agent"]].append((each["score"], each["mean_return"]))
        scores[each["others"]].append((1 - each["score"], -each["mean_return"]))
    return [
        [sum(column) / len(column) for column in zip(*own, strict=True)] for own in scores.values()
    ]


for game in sys.argv[1:] or GAMES:
    minutes, how = GAMES[game]
    runs = [
        [
            train(
                f"{game}-{sampler}-{seed}",
                game,
                f"league.sampler={sampler}",
                "--minutes",
                minutes,
                "--seed",
                seed,
            )
            for sampler in SAMPLERS
        ]
        for seed in SEEDS
    ]
    results = [scores_in_round_robin(own, how) for own in runs]
    for index, sampler in enumerate(SAMPLERS):
        report(f"{game}, {sampler}, score", [own[index][0] for own in results])
        report(f"{game}, {sampler}, return", [own[index][1] for own in results])
        report(f"{game}, {sampler}, steps/s", [speed(own[index]) for own in runs], ",.0f")
