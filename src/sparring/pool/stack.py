"""The weights of many snapshots of one architecture, stacked on a slot axis."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PyTree

from sparring.core.errors import UsageError


class Stack(eqx.Module):
    """Leaves that are not arrays, such as an activation function, are shared by all slots."""

    # Both follow the leaves of `structure`, and each holds None where the other has the leaf.
    arrays: tuple[Any, ...]
    shared: tuple[Any, ...] = eqx.field(static=True)
    structure: Any = eqx.field(static=True)

    @classmethod
    def like(cls, example: PyTree, capacity: int) -> "Stack":
        leaves, structure = jax.tree.flatten(example)
        arrays, shared = eqx.partition(tuple(leaves), eqx.is_array)
        if not jax.tree.leaves(arrays):
            raise UsageError("The example weights hold no array. Pass a tree of arrays.")
        arrays = jax.tree.map(
            lambda leaf: jnp.zeros((capacity, *leaf.shape), to_jax(leaf).dtype), arrays
        )
        return cls(arrays, shared, structure)

    def checked(self, weights: PyTree, lead: tuple[int, ...]) -> tuple[Any, ...]:
        """The arrays of `weights`, which must be like the example but for the axes `lead`."""
        named, structure = jax.tree.flatten_with_path(weights)
        if structure != self.structure:
            raise UsageError(f"The pool holds weights like {self.structure}, not {structure}.")
        arrays: list[Array | None] = []
        for (path, leaf), stored, shared in zip(named, self.arrays, self.shared, strict=True):
            name = "weights" + jax.tree_util.keystr(path)
            if stored is not None:
                arrays.append(_checked_leaf(name, leaf, (*lead, *stored.shape[1:]), stored.dtype))
            elif eqx.is_array(leaf) or leaf != shared:
                raise UsageError(
                    f"{name} is {leaf!r}, but the example's is {shared!r}. Only arrays may "
                    "differ between snapshots: make it an array in both, or the same in both."
                )
            else:
                arrays.append(None)
        return tuple(arrays)

    def put(self, slot: Int[Array, ""], arrays: tuple[Any, ...]) -> "Stack":
        """Slot -1 writes nothing."""
        written = jax.tree.map(
            lambda stored, new: stored.at[slot].set(new, mode="drop", wrap_negative_indices=False),
            self.arrays,
            arrays,
        )
        return Stack(written, self.shared, self.structure)

    def take(self, slots: Int[Array, "*shape"]) -> PyTree:
        """Slot -1 gives NaN."""
        arrays = jax.tree.map(
            lambda stored: stored.at[slots].get(mode="fill", wrap_negative_indices=False),
            self.arrays,
        )
        return self.assemble(arrays)

    def assemble(self, arrays: tuple[Any, ...]) -> PyTree:
        """One slot's arrays in the form of the example."""
        return jax.tree.unflatten(self.structure, eqx.combine(arrays, self.shared))


def to_jax(value: Any) -> Array:
    """As a JAX array. JAX may read a NumPy array in place and late, so that is copied first."""
    return jnp.asarray(value.copy() if isinstance(value, np.ndarray) else value)


def _checked_leaf(name: str, leaf: Any, shape: tuple[int, ...], dtype: Any) -> Array:
    if not eqx.is_array(leaf):
        raise UsageError(f"{name} must be an array, as in the example, not {type(leaf).__name__}.")
    array = to_jax(leaf)
    if array.shape != shape:
        raise UsageError(f"{name} has shape {array.shape}, but the pool needs {shape}.")
    if jnp.issubdtype(dtype, jnp.floating):
        return array.astype(dtype)
    if array.dtype != dtype:
        raise UsageError(f"{name} has dtype {array.dtype}, but the pool needs {dtype}.")
    return array
