"""Every benchmark, one at a time.

Usage: python -m benchmarks [NAME ...] [FLAG ...]

The flags go to each benchmark that is named.
"""

import itertools
import subprocess
import sys

# Each with its arguments.
BENCHMARKS = {
    "boards": (),
    "search": (),
    "tic_tac_toe": (),
    "every_game": (),
    "cartpole": (),
    "league_cost": (),
    "overhead": ("0.5",),
    "start_up": (),
    "footprint": (),
    "long_run": (),
    "kills": (),
    "fuzz_exec": (),
    "samplers": (),
    "worst_case": (),
    "evolution": (),
    "python_games": (),
    "vector_games": (),
    "own_game": (),
    "plain_games": (),
    "any_language": (),
    "growth": (),
    "memory": (),
    "buffers": (),
    "off_policy": (),
    "teams": (),
    "partners": (),
    "ratings": (),
    "report": (),
    "shipping": (),
    "gpu": (),
}


def succeeds(name, flags):
    print(f"\n## {name}", flush=True)
    command = [sys.executable, "-m", f"benchmarks.{name}", *BENCHMARKS[name], *flags]
    return subprocess.run(command).returncode == 0


if __name__ == "__main__":
    named = list(itertools.takewhile(lambda word: not word.startswith("-"), sys.argv[1:]))
    names, flags = named or list(BENCHMARKS), sys.argv[1 + len(named) :]
    if flags and not named:
        sys.exit(__doc__)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        sys.exit(f"No benchmark is called {unknown[0]}. There are: {', '.join(BENCHMARKS)}")
    if failed := [name for name in names if not succeeds(name, flags)]:
        sys.exit(f"Failed: {', '.join(failed)}")
