"""Levels, ONNX and exploitability: `python -m benchmarks.shipping [levels] [onnx] [response]`."""

import json
import sys

from benchmarks.common import SEEDS, match, report, sparring, train


def levels():
    """A 1-minute Connect Four run's levels, in other games than `levels` itself played."""
    steps = {"easy": "random", "medium": "easy", "hard": "medium"}
    scores = {level: [] for level in steps}
    for seed in SEEDS:
        run = train(f"levels-{seed}", "connect_four", "--minutes", 1, "--seed", seed)
        sparring("levels", run, "--seed", seed)
        for level, below in steps.items():
            other = below if below == "random" else f"{run}@{below}"
            scores[level].append(match(f"{run}@{level}", other, "--seed", seed)["score"])
    for level, below in steps.items():
        report(f"{level} against {below}", scores[level])


def onnx():
    """The worst difference from `probs` and `act`, with random weights, over 8 steps."""
    from tests.export.exports import CASES, worst_difference

    for name, policy_spec in CASES.items():
        print(f"{name}: {worst_difference(policy_spec, (1, 3, 200), steps=8):.1e}", flush=True)


def response():
    """How much of uniform play's exact exploitability a trained response finds."""

    def exploitability(game, *flags):
        document = json.loads(sparring("eval", "random", "--env", game, *flags, "--json"))
        return document["exploitability"][0]["value"]

    for game in ("openspiel:kuhn_poker", "openspiel:leduc_poker"):
        print(f"{game}, exact: {exploitability(game, '--exploitability'):.4f}")
        flags = ("--response-steps", "200k", "--games", 10_000, "--seed")
        report(f"{game}, from 200k steps", [exploitability(game, *flags, seed) for seed in SEEDS])


if __name__ == "__main__":
    figures = {figure.__name__: figure for figure in (levels, onnx, response)}
    for name in sys.argv[1:] or figures:
        figures[name]()
