"""`kill -9` at random moments: every run must open, resume, and end like an unbroken one.

Usage: python -m benchmarks.kills [KILLS [SEED]]

The rounds are tiny, so that writing is much of the time. The seed fixes what each kill waits for;
where exactly it then lands is up to the machine.
"""

import collections
import itertools
import random
import shutil
import subprocess
import sys
import tempfile
import time

import psutil

from benchmarks.aftermath import Witness, require, result_of, temporaries
from benchmarks.common import COMMAND, OUT, SEEDS

KILLS_A_RUN = 10
TINY = (
    "rollout.envs=8 rollout.length=4 rollout.updates=1 network.hidden=[16] eval.games=8 "
    "placement.devices=1"
)
PPO = "learner.epochs=1 learner.minibatches=2 learner.optimiser=adam"
# The arguments of `train`, and the folders under --out that hold a run. Every league evicts.
KINDS = {
    "league": (f"{PPO} league.sampler=plr league.capacity=3 --steps 19200", ["."]),
    "population": (
        f"{PPO} league.sampler=pfsp league.capacity=8 population.size=3 population.evolve=pbt "
        "population.interval=4 --steps 19200",
        ["."],
    ),
    "seeds with replay": (
        "learner.kind=dqn learner.warm_up=64 learner.batch=16 learner.capacity=4096 "
        "league.capacity=3 --steps 12800",
        ["seed-0", "seed-1"],
    ),
}
ORDER = ("league", "population", "league", "population", "seeds with replay")
KILL_POINTS = {"start-up": 2, "first writes": 3, "round": 1, "snapshot": 1, "checkpoint": 2}


class KilledRun:
    """One run, and the processes that train it one after another."""

    def __init__(self, kind, out):
        arguments, folders = KINDS[kind]
        seeds = ["--seeds", f"0-{len(folders) - 1}"] if len(folders) > 1 else []
        self.train = ["train", "tic_tac_toe", *f"{TINY} {arguments}".split(), *seeds, "--out", out]
        self.out, self.folders = out, [out / name for name in folders]
        self.witness, self.launches = Witness(self.folders), 0
        shutil.rmtree(out, ignore_errors=True)

    def launch(self, waits=()):
        """Train, and kill it once the iterator `waits` is spent. Returns whether it was killed."""
        command = [*COMMAND, *self._next_command()]
        self.launches += 1
        with tempfile.TemporaryFile("w+") as errors:
            self.process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
            try:
                for wait in waits:
                    time.sleep(wait)
                    if self.process.poll() is not None:
                        break
                if not waits:
                    self.process.wait()
            finally:
                self.witness.glance()
                if self.process.poll() is None:
                    self.process.kill()
                code = self.process.wait()
            errors.seek(0)
            require(code in (0, -9), f"{command} ended with {code}:\n{errors.read()}")
        self.witness.check()
        return code == -9

    def _next_command(self):
        """`resume`; or where nothing was set up yet, the `train` that `resume` then asks for."""
        if not self.launches:
            return self.train
        if all((folder / "config.yaml").exists() for folder in self.folders):
            return ["resume", self.out]
        refusal = subprocess.run([*COMMAND, "resume", self.out], capture_output=True, text=True)
        advice = refusal.stderr.lower()
        require(refusal.returncode == 2, refusal.stderr)
        require("sparring train" in advice or "train with --force" in advice, refusal.stderr)
        return self.train + ["--force"] * ("--force" in advice)

    def waits(self, name, rng, start_up, rounds):
        """Waits, drawn now. `start_up` is in CPU seconds, which hold on a busy machine too."""
        first, count, share = self.folders[0], rng.randint(1, 8), rng.random()
        watched = {
            "start-up": [until(lambda: sum(self.process.cpu_times()[:2]) > share * start_up)],
            "first writes": [writes(self.out, count)],
            "round": [writes(first / "checkpoints", 1), [share / 2]],
            "snapshot": [writes(first / "league", 5 * count)],
            # Every process begins by saving, in two or three writes.
            "checkpoint": [writes(first / "checkpoints", 3 + count % 3)],
            "last writes": [
                until(lambda: self.witness.last_logged() >= rounds),
                writes(self.out, 1 + count // 2),
            ],
        }
        # Half of the kills come a moment later, between two writes.
        return itertools.chain(*watched[name], [rng.choice([0, rng.random() * 0.01])])


def until(condition):
    while not condition():
        yield 0.002


def writes(folder, count):
    """Until so many files have been seen half written. A quick write may pass unseen."""
    old, seen = temporaries(folder), set()
    while len(seen := seen | temporaries(folder) - old) < count:
        yield 0.001


def unbroken(kind):
    """The result, and the number of rounds. This also fills the compilation cache."""
    run = KilledRun(kind, OUT / "kills" / "unbroken")
    run.launch()
    return list(map(result_of, run.folders)), run.witness.last_logged()


def start_up_seconds():
    """The CPU time of a process up to its first checkpoint, once its programs are in the cache."""
    run = KilledRun(ORDER[0], OUT / "kills" / "start-up")
    before = psutil.Process().cpu_times()
    run.launch(until(lambda: any(run.out.glob("checkpoints/round-*"))))
    return sum(psutil.Process().cpu_times()[2:4]) - sum(before[2:4])


def main(kills=100, seed=SEEDS[0]):
    rng, counts = random.Random(seed), collections.Counter()
    references = {ORDER[0]: unbroken(ORDER[0])}
    start_up = start_up_seconds()
    for kind in itertools.cycle(ORDER):
        if not (left := min(kills - counts["kills"], KILLS_A_RUN)):
            break
        if kind not in references:
            references[kind] = unbroken(kind)
        expected, rounds = references[kind]
        run, earlier = KilledRun(kind, OUT / "kills" / "killed"), counts["kills"]
        for name in [
            *rng.choices(list(KILL_POINTS), KILL_POINTS.values(), k=left - 1),
            "last writes",
        ]:
            old = temporaries(run.out)
            if not run.launch(run.waits(name, rng, start_up, rounds)):
                break  # the run ended before the kill
            counts.update(["kills", f"kills aimed at: {name}"])
            counts["kills that left a file half written"] += bool(temporaries(run.out) - old)
            counts["kills before the first checkpoint"] += run.witness.round is None
        run.launch()
        found = list(map(result_of, run.folders))
        for ours, theirs in zip(found, expected, strict=True):
            unlike = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
            require(not unlike, f"{run.out} differs from the unbroken run in {unlike}")
        require(not temporaries(run.out), f"{run.out} still has temporary files")
        counts["killed runs that ended bit for bit"] += counts["kills"] > earlier
        print(f"{kind}: the same as unbroken; {counts['kills']} kills so far", flush=True)
    for what, count in sorted(counts.items()):
        print(f"{what}: {count}")
    return counts


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
