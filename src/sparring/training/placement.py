"""Which devices a run uses, and how arrays get to them and back."""

import contextlib
import math
import os
from collections.abc import Callable
from typing import Annotated, Any, Literal

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from pydantic import Field

from sparring.core.errors import UsageError
from sparring.core.settings import Settings

MEMBERS, ENVS = "members", "envs"
Devices = Literal["auto"] | Annotated[int, Field(ge=1, le=256)]

_MIN_ENVS_A_DEVICE = 16  # below this, one more device costs more in meetings than it computes


class PlacementConfig(Settings):
    devices: Devices = Field(
        "auto", description="how many of each machine's; on a CPU, that many cores act as devices"
    )


def claim_cores(devices: Devices = "auto") -> None:
    """Make the CPU's cores devices. JAX fixes their number when it first computes."""
    chosen = jax.config.values["jax_num_cpu_devices"] > 0
    if chosen or "device_count" in os.environ.get("XLA_FLAGS", ""):
        return  # already chosen, by an earlier run or by the user
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with contextlib.suppress(RuntimeError):  # JAX has started: `make_mesh` uses what there is
        jax.config.update(
            "jax_num_cpu_devices", max(cores or 1, 1 if devices == "auto" else devices)
        )


def make_mesh(wanted: Devices, members: int, envs: int) -> Mesh:
    """Members are spread first, as they need no messages; devices left over split their games."""
    # JAX still lists the other machines after a cluster has parted.
    together = jax.distributed.is_initialized()
    processes = range(jax.process_count()) if together else [jax.process_index()]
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
        too_thin = wanted == "auto" and each > 1 and envs < _MIN_ENVS_A_DEVICE * columns
        if envs % columns == 0 and (columns == 1 or not too_thin):
            devices = [jax.local_devices(process)[:each] for process in processes]
            return Mesh(np.array(devices).reshape(rows, columns), (MEMBERS, ENVS))
    raise UsageError(
        f"rollout.envs is {envs}, which {columns} devices cannot share equally. "
        f"Make it a multiple of {columns}, or change placement.devices."
    )


def place(sharding: NamedSharding, shape: tuple[int, ...], part: Callable[[Any], Any]) -> jax.Array:
    """An array of which this process builds only its own shards, as `part(index)`."""
    return jax.make_array_from_callback(shape, sharding, part)


def put(tree: Any, sharding: NamedSharding) -> Any:
    """Host arrays, the same in every process, onto the devices."""
    return jax.tree.map(lambda leaf: place(sharding, leaf.shape, leaf.__getitem__), tree)


def fetch(tree: Any, mesh: Mesh) -> Any:
    """Whole copies on the host, in every process."""
    if not mesh.is_multi_process:
        return jax.tree.map(np.array, tree)
    # Replicating the tree would take a collective a leaf, and leave a copy on every device. So
    # each process sends its shards as one row of bytes, between one device a machine.
    leaves, structure = jax.tree.flatten(tree)
    wholes = [np.empty(leaf.shape, leaf.dtype) for leaf in leaves]
    gates = {device.process_index: device for device in mesh.devices.flat}
    parts: dict[int, list[np.ndarray]] = {process: [] for process in gates}
    own = [np.empty(0, np.uint8)]
    for leaf, whole in zip(leaves, wholes, strict=True):
        local = {shard.device: shard.data for shard in leaf.addressable_shards}
        for device, index in _first_holders(leaf):
            parts[device.process_index].append(whole[(*index, ...)])
            if device in local:
                own.append(np.asarray(local[device]).ravel().view(np.uint8))
    width = max(sum(part.nbytes for part in each) for each in parts.values())
    rows = _exchange(np.concatenate(own), width, list(gates.values()))
    for row, each in zip(rows, parts.values(), strict=True):
        for part in each:
            part[...] = row[: part.nbytes].view(part.dtype).reshape(part.shape)
            row = row[part.nbytes :]
    return jax.tree.unflatten(structure, wholes)


def _first_holders(array: jax.Array) -> list[tuple[Any, Any]]:
    """One device for each distinct shard, and where the shard lies in the whole."""
    holders: dict[str, tuple[Any, Any]] = {}
    for device, index in array.sharding.devices_indices_map(array.shape).items():
        holders.setdefault(repr(index), (device, index))  # slices cannot be hashed before 3.12
    return list(holders.values())


def _exchange(own: np.ndarray, width: int, gates: list[Any]) -> np.ndarray:
    """Every process's row of bytes, padded to `width`."""
    mesh = Mesh(np.array(gates), ("machines",))
    row = np.pad(own, (0, width - len(own)))[None]
    rows = place(NamedSharding(mesh, PartitionSpec("machines")), (len(gates), width), lambda _: row)
    return np.asarray(jax.jit(_identity, out_shardings=NamedSharding(mesh, PartitionSpec()))(rows))


def _identity(rows: jax.Array) -> jax.Array:
    return rows
