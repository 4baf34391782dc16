"""Running the command as a user would, and reading what it leaves."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

OUT = Path(os.environ.get("SPARRING_BENCHMARKS", "runs/benchmarks"))
SEEDS = (0, 1, 2)  # the defaults were tuned on seeds from 100 up
COMMAND = (sys.executable, "-m", "sparring")


def sparring(*arguments):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def train(name, env, *arguments):
    """Trains in OUT/name, and gives that folder."""
    sparring("train", env, "--out", OUT / name, "--force", *arguments)
    return OUT / name


def summary(run):
    return json.loads((run / "summary.json").read_text())


def speed(run):
    """Steps/s over the whole loop: evaluation, snapshots, logging and checkpoints included."""
    return summary(run)["steps"] / summary(run)["train_seconds"]


def match(*arguments):
    return json.loads(sparring("eval", *arguments, "--json"))["matches"][0]


def report(what, values, form=".3f"):
    each = ", ".join(format(value, form) for value in values)
    print(f"{what}: median {statistics.median(values):{form}} ({each})", flush=True)
    return statistics.median(values)
