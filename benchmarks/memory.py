"""Naming a cue from 10 steps earlier, with each kind of memory and with none. Chance is 0.25.

Usage: python -m benchmarks.memory [none] [gru] [lstm] [s5]
"""

import sys

from benchmarks.common import match, report, train_seeds

STEPS = 400_000

for memory in sys.argv[1:] or ("none", "gru", "lstm", "s5"):
    settings = (f"network.memory={memory}", "--steps", STEPS)
    runs = train_seeds(f"cue-{memory}", "benchmarks.games:Cue", *settings)
    report(f"cue, {memory}", [match(run, "--games", 1000)["mean_return"] for run in runs])
