"""Running the command as a user would, and reading what it leaves."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

OUT = Path(os.environ.get("SPARRING_BENCHMARKS", "runs/benchmarks"))
PEERS = Path(__file__).parent / "peers"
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


def train_seeds(name, env, *arguments):
    """Trains every seed in one program, and gives their folders."""
    folder = train(name, env, *arguments, "--seeds", f"{SEEDS[0]}-{SEEDS[-1]}")
    return [folder / f"seed-{seed}" for seed in SEEDS]


def summary(run):
    return json.loads((run / "summary.json").read_text())


def speed(run):
    """Steps/s over the whole loop: evaluation, snapshots, logging and checkpoints included."""
    return summary(run)["steps"] / summary(run)["train_seconds"]


def match(*arguments):
    return json.loads(sparring("eval", *arguments, "--json"))["matches"][0]


def peer(python, script, *arguments):
    """The number that a script in peers/ prints last."""
    command = [python, PEERS / script, *map(str, arguments)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])


def report(what, values, form=".3f"):
    each = ", ".join(format(value, form) for value in values)
    print(f"{what}: median {statistics.median(values):{form}} ({each})", flush=True)
    return statistics.median(values)


def compare_speeds(what, rows):
    """Each row has the steps/s of Sparring and its peers, by name."""
    speeds = {name: report(f"{what}, {name}", [r[name] for r in rows], ",.0f") for name in rows[0]}
    ours = speeds.pop("Sparring")
    for name, theirs in speeds.items():
        print(f"{what}, times {name}: {ours / theirs:.2f}", flush=True)
