"""Calls from a compiled program out to Python, made exactly once each."""

import itertools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import io_callback
from jax.experimental.buffer_callback import buffer_callback
from jaxtyping import Array, UInt8

from sparring.agents.backend import on_accelerator
from sparring.rollout.ffi_callback import FfiCallback

_JAX_CACHES_CALLBACKS = jax.__version_info__ >= (0, 11, 2)
_NUMBERS = itertools.count()


class Callbacks:
    """One runtime's calls. Their names are the same at every start, so their programs are too."""

    def __init__(self) -> None:
        self._number = next(_NUMBERS)
        self._ffi_callbacks: dict[str, FfiCallback] = {}

    def call(
        self, name: str, function: Callable[..., np.ndarray], like: np.ndarray, *arguments: Any
    ) -> Any:
        """The records that `function` gives, shaped as `like` is, as nested dicts of arrays.

        The function gets NumPy arrays, which it must not keep, and must not raise. Calls with the
        same name and shapes must do the same.
        """
        # One array of bytes crosses over, as each array costs microseconds at every step.
        shape = jax.ShapeDtypeStruct((len(like), like.itemsize), np.uint8)
        inputs, structure = jax.tree.flatten(arguments)

        def answer(*given: Any) -> np.ndarray:
            records = function(*jax.tree.unflatten(structure, map(np.asarray, given)))
            return records.view(np.uint8).reshape(shape.shape)

        # In place, a call costs a twentieth of what io_callback's copies or a jitted call's do.
        def fill(context: Any, buffer: Any, *given: Any) -> None:
            np.asarray(buffer)[...] = answer(*given)

        if on_accelerator():
            return _unpack(io_callback(answer, shape, *inputs), like.dtype)
        if _JAX_CACHES_CALLBACKS:
            return _unpack(buffer_callback(fill, shape, has_side_effect=True)(*inputs), like.dtype)
        callback = FfiCallback(f"{self._number} {name}", fill, shape, inputs)
        return _unpack(self._ffi_callbacks.setdefault(callback.name, callback)(*inputs), like.dtype)


def _unpack(raw: UInt8[Array, "*batch bytes"], layout: np.dtype) -> Any:
    if layout.subdtype:
        entry, shape = layout.subdtype
        return _unpack(raw.reshape(*raw.shape[:-1], *shape, entry.itemsize), entry)
    if layout.fields is not None:
        return {
            name: _unpack(raw[..., start : start + part.itemsize], part)
            for name, (part, start, *_) in layout.fields.items()
        }
    if layout.itemsize == 1:
        return raw[..., 0].astype(layout)
    return jax.lax.bitcast_convert_type(raw, layout)
