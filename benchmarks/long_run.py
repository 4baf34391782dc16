"""Memory, time and files in each tenth of a run ten times the usual length. Linux only.

Usage: python -m benchmarks.long_run [MINUTES [GAME [key=value ...]]]
"""

import resource
import sys
from pathlib import Path

from benchmarks.common import OUT, SEEDS
from benchmarks.stopwatch import TRAINING, Stopwatch
from sparring.config.reading import argument_layer
from sparring.config.resolve import source_layer
from sparring.runs.folder import RunFolder
from sparring.training import launch
from sparring.training.monitoring.events import Observer

COLUMNS = {
    "tenth": "d",
    "rounds": "d",
    "resident MB": ".0f",
    "wall ms an update": ".2f",
    "CPU ms an update": ".2f",
    "host ms a round": ".1f",
    "checkpoint MB": ".3f",
    "folder MB": ".1f",
}


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


class Tenths(Observer):
    """Prints a row as each tenth of the budget ends. Host time is all but the training program."""

    def __init__(self, watch, folder):
        self.watch, self.folder, self.rows = watch, folder, []
        self.before = [0] * 5

    def opened(self, opening):
        self.steps_per_update = opening.config.steps_per_update
        print(*COLUMNS, sep=" | ", flush=True)

    def progressed(self, progress):
        self.latest = progress
        if (self.rows[-1]["tenth"] if self.rows else 0) < (tenth := int(10 * progress.share)) < 10:
            self.close(tenth)

    def close(self, tenth):
        progress = self.latest
        wall, cpu = self.watch.wall, self.watch.cpu
        now = [progress.round, progress.steps, wall.total(), cpu.total(), wall[TRAINING]]
        rounds, steps, wall, cpu, training = (a - b for a, b in zip(now, self.before, strict=True))
        self.before, updates = now, steps / self.steps_per_update
        values = (
            tenth,
            rounds,
            resident_bytes() / 1e6,
            1e3 * wall / updates,
            1e3 * cpu / updates,
            1e3 * (wall - training) / rounds,
            max(RunFolder(self.folder).checkpoints.glob("round-*")).stat().st_size / 1e6,
            sum(path.stat().st_size for path in self.folder.rglob("*")) / 1e6,
        )
        self.rows.append(dict(zip(COLUMNS, values, strict=True)))
        cells = (f"{self.rows[-1][name]:{len(name)}{form}}" for name, form in COLUMNS.items())
        print(*cells, sep=" | ", flush=True)


def main(minutes=30, game="connect_four", *settings):
    out = OUT / "long_run"
    chosen = argument_layer([f"minutes={minutes}", f"seed={SEEDS[0]}", *settings])
    with Stopwatch().running() as watch:
        tenths = Tenths(watch, out)
        launch.train([source_layer(game), chosen], None, out, None, True, tenths)
    tenths.close(10)
    # In the first tenth the league is still filling. The last includes the final and the results.
    for name in list(COLUMNS)[2:]:
        print(f"{name}, last tenth over second: {tenths.rows[-1][name] / tenths.rows[1][name]:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
