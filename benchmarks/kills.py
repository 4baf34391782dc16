"""`kill -9` at random moments: every run must open, resume, and end like an unbroken one.

Usage: python -m benchmarks.kills [KILLS [SEED]]

The rounds are tiny, so that writing is much of the time. The seed fixes what each kill waits for;
where exactly it then lands is up to the machine. No process that a run started may outlive it.
"""

import collections
import itertools
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.aftermath import Witness, require, require_ended, result_of, temporaries
from benchmarks.common import COMMAND, OUT, SEEDS

KILLS_A_RUN = 10
TINY = (
    "rollout.envs=8 rollout.length=4 rollout.updates=1 network.hidden=[16] eval.games=8 "
    "placement.devices=1"
)
PPO = "learner.epochs=1 learner.minibatches=2 learner.optimiser=adam"
EXPLOITERS = f"{PPO} preset=league exploiters.share=0.6 league.opponents=2 league.capacity=6"
# This program starts a child, and neither of them ends by itself.
PROGRAM = Path(__file__).parents[1] / "tests/envs/programs/counting.py"


class Kind(NamedTuple):
    arguments: str  # of `train`
    folders: tuple[str, ...] = (".",)  # under --out, that hold a run
    game: str = "tic_tac_toe"

    @property
    def is_exact(self):
        """A program's games start again when a run resumes, so it then ends differently."""
        return not self.game.startswith("exec:")


# Every league evicts.
KINDS = {
    "exploiters": Kind(f"{EXPLOITERS} --steps 9600"),
    "exec": Kind(
        f"{EXPLOITERS} env.workers=1 --steps 9600",
        game=f"exec:{shlex.join([sys.executable, '-IS', str(PROGRAM), 'child'])}",
    ),
    "population": Kind(
        f"{PPO} league.sampler=pfsp league.capacity=8 population.size=3 population.evolve=pbt "
        "population.interval=4 --steps 19200"
    ),
    "league": Kind(f"{PPO} league.sampler=plr league.capacity=3 --steps 9600"),
    "seeds with replay": Kind(
        "learner.kind=dqn learner.warm_up=64 learner.batch=16 learner.capacity=4096 "
        "league.capacity=3 --steps 9600",
        ("seed-0", "seed-1"),
    ),
}
FIRST = next(iter(KINDS))
KILL_POINTS = {"start-up": 2, "first writes": 2, "round": 2, "snapshot": 1, "checkpoint": 2}


class KilledRun:
    """One run, and the processes that train it one after another."""

    def __init__(self, kind, out):
        arguments, folders, game = KINDS[kind]
        seeds = ["--seeds", f"0-{len(folders) - 1}"] if len(folders) > 1 else []
        self.train = ["train", game, *f"{TINY} {arguments}".split(), *seeds, "--out", out]
        self.out, self.folders = out, [out / name for name in folders]
        self.witness, self.launches = Witness(self.folders), 0
        shutil.rmtree(out, ignore_errors=True)

    def launch(self, waits=()):
        """Train, and kill it once the iterator `waits` is spent. Returns whether it was killed."""
        command = [*COMMAND, *self._next_command()]
        self.launches, self.started = self.launches + 1, []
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
                if self.process.poll() is None:
                    self.process.suspend()  # so that looking does not delay the kill
                    self.started = self.process.children(recursive=True)
                    self.witness.glance()
                    self.process.kill()
                code = self.process.wait()
            require_ended(self.started)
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
        """Waits, drawn now. They follow the run's progress, so they hold on a busy machine too.

        `start_up` is in CPU seconds.
        """
        first, count, share = self.folders[0], rng.randint(1, 8), rng.random()
        later = self.witness.last_logged() + share * rounds / 5
        watched = {
            "start-up": [until(lambda: sum(self.process.cpu_times()[:2]) > share * start_up)],
            "first writes": [writes(self.out, count)],
            "round": [until(lambda: self.witness.last_logged() > later)],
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
    return results(run, kind), run.witness.last_logged()


def results(run, kind):
    """Where they cannot be exact, the same rounds must have been trained, by the same learners."""
    found = list(map(result_of, run.folders))
    if KINDS[kind].is_exact:
        return found
    logs = (each["metrics"] for each in found)
    return [{"rounds": [(line["steps"], "exploiter" in line) for line in log]} for log in logs]


def start_up_seconds():
    """The CPU time of a process up to its first checkpoint, once its programs are in the cache."""
    run = KilledRun(FIRST, OUT / "kills" / "start-up")
    before = psutil.Process().cpu_times()
    run.launch(until(lambda: any(run.out.glob("checkpoints/round-*"))))
    return sum(psutil.Process().cpu_times()[2:4]) - sum(before[2:4])


def main(kills=100, seed=SEEDS[0]):
    rng, counts = random.Random(seed), collections.Counter()
    references = {FIRST: unbroken(FIRST)}
    start_up = start_up_seconds()
    for kind in itertools.cycle(KINDS):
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
            counts.update(["kills", f"kills aimed at: {name}", f"kills of: {kind}"])
            counts["processes that ended with their run"] += len(run.started)
            counts["kills that left a file half written"] += bool(temporaries(run.out) - old)
            counts["kills before the first checkpoint"] += run.witness.round is None
        run.launch()
        for ours, theirs in zip(results(run, kind), expected, strict=True):
            unlike = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
            require(not unlike, f"{run.out} differs from the unbroken run in {unlike}")
        require(not temporaries(run.out), f"{run.out} still has temporary files")
        how = "bit for bit" if KINDS[kind].is_exact else "with the same rounds"
        counts[f"killed runs that ended {how}"] += counts["kills"] > earlier
        print(f"{kind}: the same as unbroken; {counts['kills']} kills so far", flush=True)
    for what, count in sorted(counts.items()):
        print(f"{what}: {count}")
    return counts


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
