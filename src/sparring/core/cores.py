"""How many cores this process may use."""

import math
import os

from sparring.core import cgroups


def core_count() -> int:
    """The cores in its CPU affinity, or fewer if a control group sets a CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for folder in cgroups.folders("cpu"):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        match [number for name in files for number in cgroups.numbers(folder / name)]:
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits)
