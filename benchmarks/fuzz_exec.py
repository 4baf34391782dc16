"""Faulty `exec:` programs under a cap on memory and time. Each is used, or refused clearly.

Usage: python -m benchmarks.fuzz_exec [SPOILT_ANSWERS]
"""

import contextlib
import os
import resource
import sys
import time

from tests.fuzz import programs
from tests.fuzz.caps import CPU_SECONDS, MORE_BYTES, Trial


def main(spoilt=8000):
    print(f"The caps: {MORE_BYTES / 2**30:g} GiB and {CPU_SECONDS} CPU seconds for each case")
    for what, reader, cases in (
        ("spoilt answers", programs.spoilt_answer, [(seed,) for seed in range(spoilt)]),
        ("extreme members", programs.extreme_member, programs.EXTREME_MEMBERS),
        ("faulty processes", programs.faulty_process, programs.FAULTY_PROCESSES),
    ):
        trial, seconds = Trial(), []
        with open(os.devnull, "w") as null, contextlib.redirect_stderr(null):  # noqa: PTH123
            for case in cases:
                started = time.process_time()
                trial(case, reader, *case)
                seconds.append(time.process_time() - started)
        print(
            f"{len(cases):,} {what}: {trial.read:,} used, {trial.refused:,} refused; "
            f"{sum(seconds):.1f} CPU seconds, the slowest {max(seconds):.1f}",
            flush=True,
        )
        trial.assert_clear()
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10:.0f} MiB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
