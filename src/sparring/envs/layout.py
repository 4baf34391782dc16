"""Finding a library's shapes and dtypes by tracing, and casting its results to them."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from sparring.core.errors import UsageError
from sparring.core.spaces import UNBOUNDED, ActionSpace, ObservationField
from sparring.nets.distributions import Action


def cast_like(tree: Any, layout: Any) -> Any:
    """`tree` with the dtypes of `layout` and no weak types, whose changes would recompile."""
    return jax.tree.map(lambda leaf, like: jnp.asarray(leaf, like.dtype), tree, layout)


def strongly_typed(tree: Any) -> Any:
    return cast_like(tree, jax.eval_shape(lambda: tree))


def fields_of(
    observation: Mapping[str, Any], categories: Mapping[str, int] | None = None
) -> tuple[ObservationField, ...]:
    """Describe the named arrays of one observation."""
    return tuple(
        ObservationField(
            name=name,
            shape=array.shape,
            dtype=array.dtype.name,
            categories=(categories or {}).get(name),
        )
        for name, array in observation.items()
    )


def action_space_of(space: Any, library: str) -> ActionSpace:
    """One of gymnax's spaces, or of JaxMARL's copies of them."""
    if hasattr(space, "n"):
        return ActionSpace(branches=(int(space.n),))
    if hasattr(space, "num_categories"):
        return ActionSpace(branches=tuple(np.ravel(space.num_categories).tolist()))
    if not hasattr(space, "low"):
        raise UsageError(
            f"A {library} action space must be Discrete or Box, but this is {type(space).__name__}."
        )
    shape = tuple(space.shape)
    lows, highs = (np.broadcast_to(edge, shape).ravel() for edge in (space.low, space.high))
    bounds = tuple(
        (float(low), float(high)) if max(abs(low), abs(high)) < UNBOUNDED else None
        for low, high in zip(lows, highs, strict=True)
    )
    return ActionSpace(bounds=bounds, box_shape=None if len(shape) == 1 else shape)


def library_action(space: Any, ours: ActionSpace, action: Action, row: int) -> Array:
    """One mover's action, as the library's `space` holds it."""
    if not ours.bounds:
        return action.discrete[row, 0] if hasattr(space, "n") else action.discrete[row]
    vector = action.continuous[row].reshape(space.shape)
    if None in ours.bounds:  # an entry bounded on one side only arrives unclipped
        vector = jnp.clip(vector, space.low, space.high)
    return vector.astype(space.dtype)
