"""How fast Dots and Boxes trains in JavaScript and in C#, beside the same game in plain Python.

The figure is steps for each CPU second of the trainer, its workers and the game's programs, after
the first round. Usage: python -m benchmarks.any_language [--steps 200k] [SEED ...]
"""

import argparse
import shlex
import subprocess
from pathlib import Path

BOXES = Path(__file__).parents[1] / "examples/boxes"


class Boxes:
    """The game of examples/boxes/, with the same observation."""

    seats, perfect_information = 2, True

    def __init__(self, size=2):
        down = size * (size + 1)
        lefts = [down + box + box // size for box in range(size * size)]
        self.actions = 2 * down
        self.boxes = [(box, box + size, left, left + 1) for box, left in enumerate(lefts)]

    def reset(self, rng):
        self.drawn = [0] * self.actions
        self.drawn[rng.integers(self.actions)] = 1
        self.scores, self.turn = [0, 0], 0

    def to_move(self):
        return self.turn

    def legal(self):
        return [line for line, drawn in enumerate(self.drawn) if not drawn]

    def step(self, line):
        self.drawn[line] = 1
        closed = sum(line in box and self.sides(box) == 4 for box in self.boxes)
        self.scores[self.turn] += closed
        if not closed:
            self.turn = 1 - self.turn

    def observe(self, seat):
        seen = self.drawn + [0] * (2 * self.actions) + [self.scores[seat] - self.scores[1 - seat]]
        for box in self.boxes:
            if (sides := self.sides(box)) in (2, 3):
                for line in box:
                    seen[(sides - 1) * self.actions + line] = 1 - self.drawn[line]
        return seen

    def result(self):
        if 0 in self.drawn:
            return None
        won = (self.scores[0] > self.scores[1]) - (self.scores[0] < self.scores[1])
        return [won, -won]

    def sides(self, box):
        drawn, (top, bottom, left, right) = self.drawn, box
        return drawn[top] + drawn[bottom] + drawn[left] + drawn[right]


def steps_per_cpu_second(game, **options):
    import psutil

    import sparring

    marks = []

    def mark(round):
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        marks.append((round.steps, sum(sum(each.cpu_times()[:4]) for each in family)))

    sparring.train(game, callbacks=[mark], force=True, progress=False, **options)
    (first, started), (last, ended) = marks[0], marks[-1]
    return (last - first) / (ended - started)


if __name__ == "__main__":
    from benchmarks.common import OUT, SEEDS, report

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=SEEDS)
    parser.add_argument("--steps", default="200k")
    arguments = parser.parse_args()
    OUT.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mcs", "-optimize", f"-out:{OUT}/boxes.exe", *BOXES.glob("*.cs")], check=True)
    games = {
        "Python": f"{__file__}:Boxes",
        "JavaScript": "exec:" + shlex.join(["node", f"{BOXES}/adapter.mjs", f"{BOXES}/boxes.mjs"]),
        "C#": "exec:" + shlex.join(["mono", f"{OUT}/boxes.exe"]),
    }
    speeds = {}
    for language, game in games.items():
        options = {"steps": arguments.steps, "out": OUT / "boxes"}
        each = [steps_per_cpu_second(game, seed=seed, **options) for seed in arguments.seeds]
        speeds[language] = report(f"{language}, steps for each CPU second", each, ",.0f")
        print(f"{language}, times Python: {speeds[language] / speeds['Python']:.2f}", flush=True)
