"""How much more memory this process may take, and what to say when it has run out."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

from sparring.core import cgroups
from sparring.core.errors import TrainingError

# For versions 2 and 1: the files of the limits and of the use, and the prefix in `memory.stat`.
_GROUP_FILES = (
    (("memory.max", "memory.high"), "memory.current", ""),
    (("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_"),
)


def available_memory() -> int:
    """The least that the machine, the control groups and `ulimit` leave."""
    in_groups = (free for folder in cgroups.folders("memory") for free in _free_in(folder))
    return max(min([psutil.virtual_memory().available, *in_groups, *_free_under_rlimits()]), 0)


def _free_in(folder: Path) -> Iterator[int]:
    stat = dict(line.split() for line in cgroups.read(folder / "memory.stat").splitlines())
    for limits, use, prefix in _GROUP_FILES:
        # Cached files count as used, but can be reclaimed.
        cached = sum(int(stat.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
        used = max(sum(cgroups.numbers(folder / use)) - cached, 0)
        yield from (limit - used for name in limits for limit in cgroups.numbers(folder / name))


def _free_under_rlimits() -> Iterator[int]:
    if sys.platform != "linux":  # Windows has none, and macOS does not enforce them
        return
    process = psutil.Process()
    use = process.memory_info()
    for kind, used in ((psutil.RLIMIT_AS, use.vms), (psutil.RLIMIT_DATA, use.data)):
        if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
            yield limit - used


@contextlib.contextmanager
def explaining_exhaustion() -> Iterator[None]:
    """Turn a failed NumPy or XLA allocation into an error that says what to do."""
    try:
        yield
    except (MemoryError, RuntimeError, ValueError) as error:
        signs = ("RESOURCE_EXHAUSTED", "Out of memory", "std::bad_alloc")
        if not isinstance(error, MemoryError) and not any(sign in str(error) for sign in signs):
            raise
        cause = str(error).partition("\n")[0].rstrip(".") or "an allocation failed"
        raise TrainingError(
            f"The memory ran out ({cause}). Any checkpoint is kept. Free some memory or raise "
            "its limit; or train with a lower rollout.envs, rollout.length or population.size."
        ) from None
