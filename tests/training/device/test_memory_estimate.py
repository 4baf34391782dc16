"""The estimate of memory, held against the host's and a made-up GPU's."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import pytest

from sparring.config.schema import RunConfig
from sparring.core.errors import UsageError
from sparring.training.device import memory_estimate as memory
from sparring.training.device.placement import ENVS, MEMBERS
from tests.learners.replay_probes import Slide

# A replay of about 1.8 GB on the device, and three times that on the host while it is saved.
CONFIG = RunConfig(env={"id": "probe"}, learner={"kind": "sac", "capacity": 7 * 10**7})


def check(monkeypatch, host, gpu=None, machines=1):
    stats = gpu and {"bytes_limit": gpu * 1e9}
    device = SimpleNamespace(platform="gpu" if gpu else "cpu", memory_stats=lambda: stats)
    mesh = SimpleNamespace(
        local_devices=[device], size=machines, shape={MEMBERS: 1, ENVS: machines}
    )
    monkeypatch.setattr(memory, "available_memory", lambda: host * 1e9)
    memory.require_memory(CONFIG, Slide(), mesh, 1)


def test_the_hosts_copies_do_not_count_against_a_gpu(monkeypatch):
    check(monkeypatch, host=6, gpu=2)
    with pytest.raises(UsageError, match=r"memory on each GPU, and 1\.0 GB.*learner\.capacity"):
        check(monkeypatch, host=6, gpu=1)


def test_a_large_gpu_does_not_excuse_a_small_host(monkeypatch):
    with pytest.raises(UsageError, match=r"GB of memory, and 4\.0 GB"):
        check(monkeypatch, host=4, gpu=80)


@pytest.mark.parametrize("machines", [1, 4])
def test_on_a_cpu_both_count_and_each_machine_holds_whole_copies(monkeypatch, machines):
    check(monkeypatch, host=8, machines=machines)
    with pytest.raises(UsageError, match=r"GB of memory, and 6\.0 GB"):
        check(monkeypatch, host=6, machines=machines)


def test_a_compiled_program_is_held_against_a_gpus_memory_and_not_the_hosts(monkeypatch):
    def room(gigabytes):
        stats = {"bytes_limit": gigabytes * 1e9}
        device = SimpleNamespace(platform="gpu", memory_stats=lambda: stats)
        memory.require_room(program, SimpleNamespace(local_devices=[device]))

    use = SimpleNamespace(argument_size_in_bytes=1e9, temp_size_in_bytes=2e9)
    program = SimpleNamespace(memory_analysis=lambda: use)
    monkeypatch.setattr(memory, "available_memory", lambda: 1e9)
    room(4)
    with pytest.raises(UsageError, match=r"3\.0 GB of memory on each GPU"):
        room(2)


def test_a_compiled_program_whose_working_arrays_cannot_fit_is_refused(monkeypatch):
    mesh = SimpleNamespace(local_devices=jax.devices()[:1] * 2)
    program = jax.jit(lambda row: jnp.sort(jnp.outer(row, row))[:, 7]).lower(jnp.ones(10**4))
    monkeypatch.setattr(memory, "available_memory", lambda: 5e8)
    with pytest.raises(UsageError, match=r"GB of memory, and 0\.5 GB"):
        memory.require_room(program.compile(), mesh)
