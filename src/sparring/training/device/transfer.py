"""Arrays from the host to the devices and back, on one machine or several."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec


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
    # each process sends its shards as one row of bytes, through one device on each machine.
    leaves, structure = jax.tree.flatten(tree)
    copies = [np.empty(leaf.shape, leaf.dtype) for leaf in leaves]
    by_process = {device.process_index: device for device in mesh.devices.flat}
    parts: dict[int, list[np.ndarray]] = {process: [] for process in by_process}
    own = [np.empty(0, np.uint8)]
    for leaf, copy in zip(leaves, copies, strict=True):
        local = {shard.device: shard.data for shard in leaf.addressable_shards}
        for device, index in _first_holders(leaf):
            parts[device.process_index].append(copy[(*index, ...)])
            if device in local:
                own.append(np.asarray(local[device]).ravel().view(np.uint8))
    width = max(sum(part.nbytes for part in each) for each in parts.values())
    rows = all_gather(np.concatenate(own), width, list(by_process.values()))
    for row, each in zip(rows, parts.values(), strict=True):
        for part in each:
            part[...] = row[: part.nbytes].view(part.dtype).reshape(part.shape)
            row = row[part.nbytes :]
    return jax.tree.unflatten(structure, copies)


def _first_holders(array: jax.Array) -> list[tuple[Any, Any]]:
    """One device for each distinct shard, and where the shard lies in the whole."""
    holders: dict[str, tuple[Any, Any]] = {}
    for device, index in array.sharding.devices_indices_map(array.shape).items():
        holders.setdefault(repr(index), (device, index))  # slices cannot be hashed before 3.12
    return list(holders.values())


def all_gather(own: np.ndarray, width: int, devices: list[Any]) -> np.ndarray:
    """Every process's row of bytes, padded to `width`. `devices` has one of each process."""
    return multihost_utils.process_allgather(_rows(own, width, devices), tiled=True)


def broadcast(own: bytes, size: int, devices: list[Any]) -> bytes:
    """The `size` bytes that one process gives, while the others give none.

    `multihost_utils.broadcast_one_to_all` needs as many devices in every process, and uses all.
    """
    step = max(2**12, 2 ** size.bit_length() // 8)  # few widths, as each is a program to compile
    rows = _rows(np.frombuffer(own, np.uint8), -(-size // step) * step, devices)
    everywhere = NamedSharding(_line(devices), PartitionSpec())
    return np.asarray(jax.jit(_sum_rows, out_shardings=everywhere)(rows))[:size].tobytes()


def _line(devices: list[Any]) -> Mesh:
    return Mesh(np.array(devices), ("machines",))


def _rows(own: np.ndarray, width: int, devices: list[Any]) -> jax.Array:
    row = np.pad(own, (0, width - len(own)))[None]
    sharding = NamedSharding(_line(devices), PartitionSpec("machines"))
    return place(sharding, (len(devices), width), lambda _: row)


def _sum_rows(rows: jax.Array) -> jax.Array:
    return rows.sum(0, dtype=rows.dtype)
