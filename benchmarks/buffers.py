"""Replay against cpprb: microseconds of CPU time a call, and resident memory.

python -m benchmarks.buffers [--rows 1000000 10000000] [--repeats 21] [--seed 0]

Needs `pip install cpprb`, and 4.5 GB of memory for 10M rows. The buffers take turns, and all are
full. cpprb runs at the first size. Times are medians over the repeats.
"""

import argparse
import statistics
import time

import cpprb
import numpy as np
import psutil

from sparring.data import PrioritizedReplayBuffer, ReplayBuffer

SHAPES = {"obs": (17,), "action": (6,), "reward": (), "next_obs": (17,), "done": ()}
ROW_BYTES = 4 * sum(int(np.prod(shape)) for shape in SHAPES.values())
BATCH = 256
FILL = 10_000


def random_rows(count, rng):
    return {name: rng.random((count, *shape), np.float32) for name, shape in SHAPES.items()}


class Ours:
    def __init__(self, rows, seed):
        self.uniform = ReplayBuffer(rows, seed=seed)
        self.prioritised = PrioritizedReplayBuffer(rows, alpha=0.6, seed=seed)

    @staticmethod
    def add(buffer, rows):
        buffer.add(rows)

    def sample_and_update(self, errors):
        batch = self.prioritised.sample(BATCH, beta=0.4)
        self.prioritised.update_priorities(batch["index"], errors)


class Peer:
    def __init__(self, rows, seed):
        fields = {name: {"shape": shape or 1} for name, shape in SHAPES.items()}
        self.uniform = cpprb.ReplayBuffer(rows, fields)
        self.prioritised = cpprb.PrioritizedReplayBuffer(rows, fields, alpha=0.6)

    @staticmethod
    def add(buffer, rows):
        buffer.add(**rows)

    def sample_and_update(self, errors):
        batch = self.prioritised.sample(BATCH, beta=0.4)
        self.prioritised.update_priorities(batch["indexes"], errors)


def filled(kind, rows, seed):
    """Full buffers, and the growth in resident memory from each, over the raw rows' bytes."""
    rng, process = np.random.default_rng(seed), psutil.Process()
    block, memory = random_rows(FILL, rng), {}
    before = process.memory_info().rss
    side = kind(rows, seed)
    for name in ("prioritised", "uniform"):  # the first is charged with what both set up
        for _ in range(-(-rows // FILL)):
            side.add(getattr(side, name), block)
        if name == "prioritised":
            side.sample_and_update(rng.random(BATCH))
        now = process.memory_info().rss
        memory[name], before = (now - before) / (rows * ROW_BYTES), now
    return side, memory


def operations(side, seed):
    rng = np.random.default_rng(seed)
    one, many, errors = random_rows(1, rng), random_rows(BATCH, rng), rng.random(BATCH)
    return {
        "add 1": lambda: side.add(side.uniform, one),
        "add 256": lambda: side.add(side.uniform, many),
        "sample 256": lambda: side.uniform.sample(BATCH),
        "prioritised sample and update": lambda: side.sample_and_update(errors),
        # Ours puts off part of a prioritised add until the next sample; this charges it.
        "the same after an add": lambda: (
            side.add(side.prioritised, one),
            side.sample_and_update(errors),
        ),
    }


def microseconds(call, calls):
    start = time.process_time()
    for _ in range(calls):
        call()
    return (time.process_time() - start) / calls * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--calls", type=int, default=300, help="in each repeat")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()

    base, sides = flags.rows[0], {}
    for kind, rows in [*((Ours, rows) for rows in flags.rows), (Peer, base)]:
        side, memory = filled(kind, rows, flags.seed)
        sides[kind, rows] = operations(side, flags.seed)
        if kind is Ours:
            each = ", ".join(f"{name} {ratio:.3f}x" for name, ratio in memory.items())
            print(f"memory over the raw rows, at {rows:,}: {each}", flush=True)

    for operation in sides[Ours, base]:
        times = {key: [] for key in sides}
        for _ in range(flags.repeats):
            for key, calls in sides.items():
                times[key].append(microseconds(calls[operation], flags.calls))
        median = {key: statistics.median(values) for key, values in times.items()}
        ours, peer = median[Ours, base], median[Peer, base]
        line = f"{ours:.1f} us at {base:,}; cpprb {peer:.1f} us, so {peer / ours:.2f}x its speed"
        for rows in flags.rows[1:]:
            larger = median[Ours, rows]
            line += f"; {larger:.1f} us at {rows:,}, {larger / ours:.2f}x the time"
        print(f"{operation}: {line}", flush=True)


if __name__ == "__main__":
    main()
