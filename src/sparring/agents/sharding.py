"""Running one function on each device of a mesh."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec


def shard_map(
    function: Callable[..., Any], mesh: Mesh, in_specs: Any, out_specs: Any
) -> Callable[..., Any]:
    """`jax.shard_map`, except that arrays of size 0 are dropped, and recreated on the other side.

    They are common here, such as the memory of a network that has none, and JAX 0.11.2 crashes
    when one passes through.
    """

    def shards(spec: PartitionSpec, leaf: Any) -> np.ndarray:
        """Into how many parts each axis is cut."""
        axes = [*spec, *[None] * (leaf.ndim - len(spec))]
        return np.array(
            [np.prod([mesh.shape[name] for name in _names(a)], dtype=int) for a in axes]
        )

    def enter(spec: PartitionSpec, leaf: Any) -> jax.Array:
        return jnp.zeros(leaf.shape // shards(spec, leaf), leaf.dtype)

    def leave(spec: PartitionSpec, leaf: Any) -> jax.Array:
        return jnp.zeros(leaf.shape * shards(spec, leaf), leaf.dtype)

    def mapped(*arguments: Any) -> Any:
        shapes = None

        @jax.jit  # or the constants that it closes over, empty ones too, would be passed in
        def on_device(*kept: Any) -> Any:
            nonlocal shapes
            results = function(*_refilled(kept, arguments, in_specs, enter))
            shapes = jax.tree.map(
                lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), results
            )
            return _without_empties(results)

        kept = jax.shard_map(
            on_device, mesh=mesh, in_specs=in_specs, out_specs=out_specs, check_vma=False
        )(*_without_empties(arguments))
        return _refilled(kept, shapes, out_specs, leave)

    return mapped


def _names(axis: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (axis,) if isinstance(axis, str) else axis or ()


def _without_empties(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf if leaf.size else None, tree)


def _refilled(kept: Any, whole: Any, specs: Any, make: Callable[..., jax.Array]) -> Any:
    """`kept`, with `make(spec, leaf)` in the place of each empty leaf of `whole`."""
    return jax.tree.map(
        lambda leaf, spec, found: found if leaf.size else make(spec, leaf),
        whole,
        jax.tree.broadcast(specs, whole),
        kept,
    )
