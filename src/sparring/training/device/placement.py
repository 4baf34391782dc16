"""Which devices a run uses."""

import contextlib
import math
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import jax
import numpy as np
from jax.sharding import Mesh

from sparring.agents.backend import on_accelerator
from sparring.config.placement import Devices
from sparring.core.cores import core_count
from sparring.core.errors import UsageError

MEMBERS, ENVS = "members", "envs"

# With fewer environments each, one more device costs more in all-reduces than it saves.
_MIN_ENVS_A_CORE, _MIN_ENVS_AN_ACCELERATOR = 16, 8192
_DEVICE_FILES = Path("/dev")


def claim_cores(devices: Devices = "auto") -> None:
    """Make the CPU's cores devices. JAX fixes their number when it first computes."""
    if (platforms := jax.config.values["jax_platforms"]) and "cpu" not in platforms.split(","):
        jax.config.update("jax_platforms", f"{platforms},cpu")  # `io_callback` needs a CPU device
    chosen = jax.config.values["jax_num_cpu_devices"] > 0
    if chosen or "device_count" in os.environ.get("XLA_FLAGS", ""):
        return  # already chosen, by an earlier run or by the user
    with contextlib.suppress(RuntimeError):  # JAX has started: `make_mesh` uses what there is
        jax.config.update(
            "jax_num_cpu_devices", max(core_count(), 1 if devices == "auto" else devices)
        )


def make_mesh(wanted: Devices, members: int, envs: int) -> Mesh:
    """Members are spread first, as they need no messages; devices left over split their games."""
    # JAX still lists the other machines after a cluster has shut down.
    distributed = jax.distributed.is_initialized()
    processes = range(jax.process_count()) if distributed else [jax.process_index()]
    machines, available = len(processes), jax.local_device_count()
    if wanted != "auto" and wanted > available:
        more_cores = (
            " (To get more CPU devices in a program that uses JAX before it trains, start it with "
            f"JAX_NUM_CPU_DEVICES={wanted}.)"
        )
        raise UsageError(
            f"placement.devices is {wanted}, but JAX has {available} here. Use "
            f"placement.devices=auto.{'' if on_accelerator() else more_cores}"
        )
    least = _MIN_ENVS_AN_ACCELERATOR if on_accelerator() else _MIN_ENVS_A_CORE
    for each in range(available, 0, -1) if wanted == "auto" else [wanted]:
        rows = math.gcd(members, each * machines)
        columns = each * machines // rows
        too_few_envs = wanted == "auto" and each > 1 and envs < least * columns
        if envs % columns == 0 and (columns == 1 or not too_few_envs):
            devices = [jax.local_devices(process)[:each] for process in processes]
            return Mesh(np.array(devices).reshape(rows, columns), (MEMBERS, ENVS))
    raise UsageError(
        f"rollout.envs is {envs}, which {columns} devices cannot share equally. "
        f"Make it a multiple of {columns}, or change placement.devices."
    )


def unused_gpu_warning() -> str | None:
    """If there is an NVIDIA GPU that JAX cannot see, and the user has not hidden it."""
    is_hidden = jax.config.values["jax_platforms"] or os.getenv("CUDA_VISIBLE_DEVICES") in (
        "",
        "-1",
    )
    if is_hidden or on_accelerator() or not _has_gpu():
        return None
    remedy = 'To use the GPU, run: pip install "jax[cuda]"'
    if sys.platform == "win32":
        remedy = "JAX supports GPUs on Windows only inside WSL2."
    elif any(find_spec(f"jax_cuda{version}_plugin") for version in (12, 13)):
        remedy = (
            "JAX's CUDA plugin is installed but did not start. Check that the plugin has JAX's "
            f"version, {jax.__version__}, update the NVIDIA driver, and unset LD_LIBRARY_PATH."
        )
    return (
        "Warning: this machine has an NVIDIA GPU, but JAX cannot see it, so this run uses the CPU. "
        f"To silence this, set JAX_PLATFORMS=cpu. {remedy}"
    )


def _has_gpu() -> bool:
    if any(_DEVICE_FILES.glob("nvidia[0-9]*")):
        return True
    try:  # Windows and WSL have no such files
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return listed.stdout.startswith(b"GPU ")
