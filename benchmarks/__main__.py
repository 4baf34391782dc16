"""Every figure of docs/benchmarks.md, one benchmark at a time and in the page's order.

Usage: python -m benchmarks [NAME ...]
"""

import subprocess
import sys

# Each with the arguments that the page's figures were made with.
PAGE = {
    "connect_four": (),
    "search": (),
    "tic_tac_toe": (),
    "other_games": ("0",),
    "every_game": (),
    "cartpole": (),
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
    return subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *PAGE[name]]).returncode == 0


if __name__ == "__main__":
    names = sys.argv[1:] or list(PAGE)
    if unknown := [name for name in names if name not in PAGE]:
        sys.exit(f"No benchmark is called {unknown[0]}. There are: {', '.join(PAGE)}")
    if failed := [name for name in names if not succeeds(name)]:
        sys.exit(f"Failed: {', '.join(failed)}")
