"""Limits on memory and cores, read from made-up trees of Linux's files."""

import os
import sys

import jax.numpy as jnp
import numpy as np
import pytest

from sparring.core import cgroups
from sparring.core.cores import core_count
from sparring.core.errors import TrainingError
from sparring.core.memory import available_memory, explaining_exhaustion


def version_2(group, files):
    return {
        "proc/self/cgroup": f"0::{group}\n",
        "proc/self/mountinfo": "42 27 0:38 / /cg rw shared:9 - cgroup2 cgroup2 rw\n",
        **files,
    }


def version_1(group, files, top="/"):
    """Beside an empty tree of version 2, as systemd mounts it."""
    return {
        "proc/self/cgroup": f"5:cpuset:/other\n4:memory:{group}\n1:cpu,cpuacct:{group}\n0::/\n",
        "proc/self/mountinfo": (
            "27 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
            f"37 36 0:33 {top} /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
            f"40 36 0:36 {top} /cg/memory rw - cgroup cgroup rw,memory\n"
            "46 36 0:42 / /cg/unified rw - cgroup2 cgroup2 rw\n"
        ),
        **files,
    }


TREES = {
    "version 2, in a container": version_2(
        "/",
        {
            "cg/memory.max": "9000\n",
            "cg/memory.current": "3000\n",
            "cg/memory.stat": "anon 2000\nactive_file 300\ninactive_file 700\n",
            "cg/cpu.max": "250000 100000\n",
        },
    ),
    "version 2, limited further up, where other processes count too": version_2(
        "/job/step",
        {
            "cg/job/memory.max": "max\n",
            "cg/job/memory.high": "12000\n",
            "cg/job/memory.current": "5000\n",
            "cg/job/cpu.max": "300000 100000\n",
            "cg/job/step/memory.max": "10000\n",
            "cg/job/step/memory.current": "1000\n",
            "cg/job/step/cpu.max": "max 100000\n",
        },
    ),
    "version 1, limited further up": version_1(
        "/job/step",
        {
            "cg/memory/job/memory.limit_in_bytes": "9000\n",
            "cg/memory/job/memory.usage_in_bytes": "3000\n",
            "cg/memory/job/memory.stat": "inactive_file 0\ntotal_inactive_file 1000\n",
            "cg/memory/job/step/memory.limit_in_bytes": "9223372036854771712\n",
            "cg/cpu/job/cpu.cfs_quota_us": "150000\n",
            "cg/cpu/job/cpu.cfs_period_us": "50000\n",
            "cg/cpu/job/step/cpu.cfs_quota_us": "-1\n",
            "cg/cpu/job/step/cpu.cfs_period_us": "100000\n",
        },
    ),
    "version 1, in a container": version_1(
        "/docker/abc",
        {
            "cg/memory/memory.limit_in_bytes": "7000\n",
            "cg/cpu/cpu.cfs_quota_us": "300000\n",
            "cg/cpu/cpu.cfs_period_us": "100000\n",
        },
        top="/docker/abc",
    ),
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    return tmp_path


@pytest.mark.parametrize("tree", TREES)
def test_the_tightest_control_group_decides(tree, root):
    for name, text in TREES[tree].items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    assert (available_memory(), core_count()) == (7000, 3)


def test_without_control_groups_the_machine_decides(root):
    assert available_memory() > 10**6 and core_count() == 64


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these")
@pytest.mark.parametrize(("kind", "use"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_ulimit_leaves_what_the_process_has_not_taken(kind, use):
    import psutil

    process, kind = psutil.Process(), getattr(psutil, kind)
    before = process.rlimit(kind)
    process.rlimit(kind, (getattr(process.memory_info(), use) + 5 * 10**8, before[1]))
    try:
        found = available_memory()
    finally:
        process.rlimit(kind, before)
    assert found == pytest.approx(5 * 10**8, rel=0.3)


@pytest.mark.parametrize("library", [np, jnp])
def test_a_failed_allocation_is_explained(library):
    with pytest.raises(TrainingError, match=r"memory ran out.*rollout\.envs"):  # noqa: SIM117
        with explaining_exhaustion():
            np.asarray(library.zeros((2**29, 2**29), bool))


def test_other_errors_pass_unchanged():
    with pytest.raises(RuntimeError, match=r"^another error$"), explaining_exhaustion():
        raise RuntimeError("another error")
