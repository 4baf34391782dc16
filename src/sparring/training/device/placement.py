"""Which devices a run uses."""

import contextlib
import math
import os
from collections.abc import Sequence

import jax
import numpy as np
from jax.sharding import Mesh

from sparring.config.placement import Devices
from sparring.config.reading import Layer, read_value
from sparring.core.cores import core_count
from sparring.core.errors import UsageError

MEMBERS, ENVS = "members", "envs"

_MIN_ENVS_A_DEVICE = 16  # below this, one more device costs more in all-reduces than it saves


def devices_wanted(layers: Sequence[Layer]) -> Devices:
    """Read ahead of the rest of a config, since making its game may start JAX."""
    return read_value(Devices, "placement.devices", *layers, default="auto")


def claim_cores(devices: Devices = "auto") -> None:
    """Make the CPU's cores devices. JAX fixes their number when it first computes."""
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
        raise UsageError(
            f"placement.devices is {wanted}, but JAX has {available} here. Use "
            "placement.devices=auto. (To get more CPU devices in a program that uses JAX before "
            f"it trains, start it with JAX_NUM_CPU_DEVICES={wanted}.)"
        )
    for each in range(available, 0, -1) if wanted == "auto" else [wanted]:
        rows = math.gcd(members, each * machines)
        columns = each * machines // rows
        too_few_envs = wanted == "auto" and each > 1 and envs < _MIN_ENVS_A_DEVICE * columns
        if envs % columns == 0 and (columns == 1 or not too_few_envs):
            devices = [jax.local_devices(process)[:each] for process in processes]
            return Mesh(np.array(devices).reshape(rows, columns), (MEMBERS, ENVS))
    raise UsageError(
        f"rollout.envs is {envs}, which {columns} devices cannot share equally. "
        f"Make it a multiple of {columns}, or change placement.devices."
    )
