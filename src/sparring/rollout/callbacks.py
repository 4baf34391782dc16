"""Calls from a compiled program out to Python, made exactly once each."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import io_callback
from jax.experimental.buffer_callback import buffer_callback


def call_host(function: Callable[..., np.ndarray], like: np.ndarray, *arguments: Any) -> Any:
    """The records that `function` gives, shaped as `like` is, as nested dicts of arrays.

    The function gets NumPy arrays, which it must not keep, and must not raise.
    """
    shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), _tree(like))
    inputs, structure = jax.tree.flatten(arguments)

    def outputs(*given: Any) -> Any:
        return _tree(function(*jax.tree.unflatten(structure, map(np.asarray, given))))

    if jax.default_backend() != "cpu":
        return io_callback(outputs, shapes, *inputs)

    # In place, a call costs a twentieth of what io_callback's copies or a jitted call's do.
    def fill(context: Any, buffers: Any, *given: Any) -> None:
        for buffer, values in zip(*map(jax.tree.leaves, (buffers, outputs(*given))), strict=True):
            np.asarray(buffer)[...] = values

    return buffer_callback(fill, shapes, has_side_effect=True)(*inputs)


def _tree(records: np.ndarray) -> Any:
    names = records.dtype.names
    return records if names is None else {name: _tree(records[name]) for name in names}
