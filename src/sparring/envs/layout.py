"""Finding a library's shapes and dtypes by tracing, and holding its results to them."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp

from sparring.core.spaces import ObservationField


def cast_like(tree: Any, layout: Any) -> Any:
    """`tree` with the dtypes of `layout` and no weak types, whose changes would recompile."""
    return jax.tree.map(lambda leaf, like: jnp.asarray(leaf, like.dtype), tree, layout)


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
