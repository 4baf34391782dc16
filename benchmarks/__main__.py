"""Every benchmark, one at a time.

Usage: python -m benchmarks [NAME ...]
"""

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
    "footprint": (),
    "long_run": (),
    "kills": (),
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
}


def succeeds(name):
    print(f"\n## {name}", flush=True)
    return (
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *BENCHMARKS[name]]).returncode
        == 0
    )


if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        sys.exit(f"No benchmark is called {unknown[0]}. There are: {', '.join(BENCHMARKS)}")
    if failed := [name for name in names if not succeeds(name)]:
        sys.exit(f"Failed: {', '.join(failed)}")
