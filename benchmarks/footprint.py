"""How memory, compile time and speed go with snapshots and members.

Usage: python -m benchmarks.footprint [snapshots] [members]
"""

import os
import subprocess
import sys
import time

from benchmarks.common import COMMAND, OUT, SEEDS, report, speed, summary


def is_jax_cache_setting(variable):
    return variable.startswith("JAX_") and "CACHE" in variable


def watched(name, env, *arguments, cache=None, source=None):
    """Trains. Gives the run, its progress lines as (seconds, text), and its peak GB (Linux).

    Compiled programs are kept only if `cache` names a folder, which stands for the user's.
    `source` is a folder with another version of the package.
    """
    command = [*COMMAND, "train", env, "--out", OUT / name, "--force", *map(str, arguments)]
    variables = {key: value for key, value in os.environ.items() if not is_jax_cache_setting(key)}
    variables |= {"XDG_CACHE_HOME": cache} if cache else {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    variables |= {"PYTHONPATH": str(source)} if source else {}
    started = time.perf_counter()
    process = subprocess.Popen(
        command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    lines = [(time.perf_counter() - started, line) for line in process.stderr if "steps/s" in line]
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return OUT / name, lines, usage.ru_maxrss * 1024 / 1e9


def snapshots():
    """Rounds of one short update make the snapshots quickly, and pfsp draws on all of them."""
    for count, length in ((10, 32), (1000, 4)):
        settings = (f"league.capacity={count}", "league.sampler=pfsp", "rollout.updates=1")
        settings += (f"rollout.length={length}", "--steps", 256 * length * (count + 50))
        runs = [watched("snapshots", "connect_four", *settings, "--seed", seed) for seed in SEEDS]
        kept = summary(runs[-1][0])["snapshots"]
        report(f"peak GB with {kept} snapshots", [peak for _, _, peak in runs], ".2f")


def members():
    """Each member takes the same steps, under CSO."""
    rows = {8: [], 64: []}
    for seed in SEEDS:
        for size in rows:
            settings = (f"population.size={size}", "population.evolve=cso", "--seed", seed)
            run, _, peak = watched(
                "members", "gymnax:CartPole-v1", *settings, "--steps", size * 2**16
            )
            rows[size].append((1e6 / speed(run), peak, summary(run)["compile_seconds"]))
    for size, row in rows.items():
        for what, values in zip(
            ("µs a step", "peak GB", "compile s"), zip(*row, strict=True), strict=True
        ):
            report(f"{size} members, {what}", values, ".2f")


PARTS = {part.__name__: part for part in (snapshots, members)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
