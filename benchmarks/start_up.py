"""Seconds from the command to its first progress line, with an empty compile cache and a full one.

Usage: python -m benchmarks.start_up [GAME ...] [--against SRC] [--seeds N ...]

SRC is the `src` folder of another version's checkout, which is timed in alternation.
"""

import argparse
import collections
import tempfile
import time
from pathlib import Path

from benchmarks.common import SEEDS, report, sparring
from benchmarks.footprint import watched

GAMES = ("connect_four", "pettingzoo:classic/connect_four-v3")
FIRST, SECOND = "first start", "second start"


def help_seconds():
    started = time.perf_counter()
    sparring("--help")
    return time.perf_counter() - started


def starts(game, seed, source):
    """The first line may come before the evaluation has compiled, so the next is timed too."""
    seconds = {}
    with tempfile.TemporaryDirectory() as cache:
        for start in (FIRST, SECOND):
            arguments = ("--minutes", 0.01, "--seed", seed)
            _, lines, _ = watched("start", game, *arguments, cache=cache, source=source)
            evaluated = [at for at, line in lines if "compiling" not in line]
            seconds |= {start: lines[0][0], f"{start}, to its first evaluation": evaluated[0]}
    return seconds


def measure(game, seeds, against):
    rows = collections.defaultdict(list)
    for seed in seeds:
        sources = [None, against] if against else [None]
        for source in reversed(sources) if seed % 2 else sources:
            rows[source].append(starts(game, seed, source))
    ours, theirs = rows[None], rows[against]
    for what in ours[0]:
        report(f"{game}, {what}, s", [row[what] for row in ours], ".1f")
        if against:
            report("  the other version, s", [row[what] for row in theirs], ".1f")
            report("  ratio", [a[what] / b[what] for a, b in zip(ours, theirs, strict=True)], ".2f")
    report(f"{game}, second start over first", [row[SECOND] / row[FIRST] for row in ours], ".2f")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("games", nargs="*", default=GAMES)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    options = parser.parse_args()
    if options.against and not (options.against / "sparring").is_dir():
        parser.error(f"{options.against} is not the src folder of a checkout of Sparring.")
    report("--help, s", [help_seconds() for _ in options.seeds], ".2f")
    for game in options.games:
        measure(game, options.seeds, options.against)
