"""The time and size of the report of a Connect Four run with 1,000 snapshots.

The network is the default one. Rounds are tiny, so that the run is quick to make: a report's cost
depends on the snapshots, the logs and the network, and not on how long a round took.
"""

import argparse
import resource
import time

from benchmarks.common import OUT, sparring, summary, train

SNAPSHOTS, ENVS, LENGTH = 1000, 16, 8

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--reuse", action="store_true", help="report on the run that is already there")
run = OUT / "report"
if not parser.parse_args().reuse:
    settings = {
        "league.sampler": "pfsp",
        "league.capacity": SNAPSHOTS,
        "rollout.envs": ENVS,
        "rollout.length": LENGTH,
        "rollout.updates": 1,
        "learner.minibatches": 1,
        "placement.devices": 1,
    }
    arguments = (f"{key}={value}" for key, value in settings.items())
    train("report", "connect_four", *arguments, "--steps", SNAPSHOTS * ENVS * LENGTH)


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


started, cpu_before = time.perf_counter(), cpu_seconds()
sparring("report", run)
print(
    f"{summary(run)['snapshots']:,} snapshots: {time.perf_counter() - started:.1f} s "
    f"({cpu_seconds() - cpu_before:.1f} s of CPU), "
    f"{(run / 'report.html').stat().st_size / 1e6:.2f} MB"
)
