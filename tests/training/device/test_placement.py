"""Which devices a run takes, and what it says about them."""

import sys
from types import SimpleNamespace

import jax
import pytest

from sparring.agents.backend import AS_GPU
from sparring.training.device import placement
from sparring.training.monitoring.status import opening_lines
from tests.training.monitoring.test_displays import OPENING


def test_gpus_take_a_member_each_but_split_one_only_if_it_fills_them(monkeypatch):
    def shape(wanted, members, envs):
        return tuple(placement.make_mesh(wanted, members, envs).shape.values())

    assert shape("auto", 1, 8192) == (1, 2)
    monkeypatch.setenv(AS_GPU, "1")
    assert shape("auto", 1, 8192) == (1, 1)
    assert shape("auto", 2, 64) == (2, 1)
    assert shape("auto", 1, 16384) == shape(2, 1, 64) == (1, 2)


def test_the_first_line_names_the_device():
    assert " on 2 cpu devices: " in opening_lines(OPENING)[0]
    on_gpu = OPENING._replace(devices=1, platform="gpu", device_kind="NVIDIA L4")
    assert " on 1 gpu device (NVIDIA L4): " in opening_lines(on_gpu)[0]


@pytest.fixture
def platforms():
    before = jax.config.values["jax_platforms"]
    jax.devices()  # once they have started, the setting no longer chooses them
    yield lambda names: jax.config.update("jax_platforms", names)
    jax.config.update("jax_platforms", before)


def test_callbacks_keep_a_cpu_device_when_only_a_gpu_was_asked_for(platforms):
    platforms("cuda")
    placement.claim_cores()
    assert jax.config.values["jax_platforms"] == "cuda,cpu"


@pytest.mark.skipif(sys.platform == "win32", reason="nvidia-smi is stood in for by a script")
def test_a_gpu_that_jax_cannot_see_gets_a_warning_unless_the_user_hid_it(
    platforms, tmp_path, monkeypatch
):
    def warning(listed):
        (script := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listed}'\n")
        script.chmod(0o755)
        return placement.unused_gpu_warning()

    gpu, plugins = "GPU 0: NVIDIA L4", SimpleNamespace(spec=None)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(placement, "_DEVICE_FILES", tmp_path)
    monkeypatch.setattr(placement, "find_spec", lambda _: plugins.spec)
    platforms(None)
    assert placement.unused_gpu_warning() is None and warning("No devices found.") is None
    assert 'pip install "jax[cuda]"' in warning(gpu)
    (tmp_path / "nvidia0").touch()
    plugins.spec = "found"
    assert "NVIDIA driver" in warning("Failed to initialize NVML")

    platforms("cpu")
    assert warning(gpu) is None
    platforms(None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert warning(gpu) is None
