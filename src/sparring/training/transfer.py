"""Arrays from the host to the devices and back, on one machine or several."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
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
