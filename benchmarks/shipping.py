"""Levels, exports and exploitability.

Usage: python -m benchmarks.shipping [levels] [source] [onnx] [response]
"""

import json
import re
import subprocess
import sys

from benchmarks.common import SEEDS, match, report, sparring, train

MOVES = 20_000
# Each prints the CPU milliseconds of a move, over the test vectors' positions.
TIME_IN_NODE = """
import { Agent } from "./agent.mjs";
const obs = OBS, legal = LEGAL, agent = new Agent(), before = process.cpuUsage();
for (let i = 0; i < MOVES; i++) agent.act(obs[i % COUNT], legal[i % COUNT]);
const { user, system } = process.cpuUsage(before);
console.log((user + system) / 1e3 / MOVES);
"""
TIME_IN_C = """
#include <stdio.h>
#include <time.h>
#include "agent.h"
static const float obs[][AGENT_OBS_SIZE] = OBS;
static const bool legal[][AGENT_CHOICES] = LEGAL;
static agent_state agent;
int main(void) {
    agent_init(&agent, 0);
    clock_t before = clock();
    for (int i = 0; i < MOVES; i++)
        if (agent_act(&agent, obs[i % COUNT], legal[i % COUNT], false) < 0) return 1;
    printf("%f\\n", 1e3 * (clock() - before) / CLOCKS_PER_SEC / MOVES);
}
"""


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


def source():
    """The size of the default Connect Four agent in each form, and the CPU time of a move."""
    run = train("source", "connect_four", "--steps", "200k")
    sparring("levels", run, "--games", 64)
    files = {"js": "agent.mjs", "csharp": "Agent.cs", "c": "agent.h", "onnx": "agent.onnx"}
    files |= {"html": "play.html", "vectors": "vectors.json"}
    sparring("export", run, *(f"--{flag}={run / file}" for flag, file in files.items()))
    for flag, file in files.items():
        print(f"--{flag}: {(run / file).stat().st_size / 1e6:.2f} MB")

    moves = [
        move for game in json.loads((run / "vectors.json").read_text())["games"] for move in game
    ]
    values = {"MOVES": MOVES, "COUNT": len(moves)}
    values |= {key.upper(): [move[key] for move in moves] for key in ("obs", "legal")}
    for file, text, brackets in (("time.mjs", TIME_IN_NODE, "[]"), ("time.c", TIME_IN_C, "{}")):
        for name, value in values.items():
            literal = json.dumps(value).translate(str.maketrans("[]", brackets))
            text = re.sub(rf"\b{name}\b", literal, text)
        (run / file).write_text(text)
    subprocess.run(["gcc", "-std=c99", "-O2", "time.c", "-o", "time", "-lm"], cwd=run, check=True)
    for name, command in {"Node": ["node", "time.mjs"], "C with -O2": ["./time"]}.items():
        times = [float(subprocess.check_output(command, cwd=run)) for _ in range(3)]
        report(f"ms a move in {name}", times)


def onnx():
    """The worst difference from `probs`, `act` and `value`, with random weights, over 8 steps."""
    from tests.export.exports import CASES, weights_of, worst_difference

    for name, policy_spec in CASES.items():
        worst = worst_difference(policy_spec, (1, 3, 200), weights_of(name), steps=8)
        print(f"{name}: {worst:.1e}", flush=True)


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
    figures = {figure.__name__: figure for figure in (levels, source, onnx, response)}
    for name in sys.argv[1:] or figures:
        figures[name]()
