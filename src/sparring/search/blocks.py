"""Calling a compiled function on any number of rows."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from sparring.agents.backend import on_accelerator

# Each size is compiled once. The small one serves a single game, and the rest of a large batch.
_SMALL, _LARGE = 32, 128
_LARGE_ON_ACCELERATOR = 1024  # where a call's transfers cost more than its rows


def in_blocks(function: Callable[..., Any], *rows: Any) -> Any:
    """`function(*rows)` on trees of NumPy arrays, in blocks that repeat a row as padding."""
    leaves, structure = jax.tree.flatten(rows)
    count, start, blocks = len(leaves[0]), 0, []
    is_accelerated = on_accelerator()
    large = _LARGE_ON_ACCELERATOR if is_accelerated else _LARGE
    while start < count:
        size = large if count - start > 2 * _SMALL else _SMALL
        block = (leaf.take(np.arange(start, start + size), 0, mode="clip") for leaf in leaves)
        blocks.append(function(*jax.tree.unflatten(structure, block)))
        start += size
    if is_accelerated:  # all the transfers at once
        blocks = jax.device_get(blocks)
    return jax.tree.map(
        lambda *parts: np.concatenate(list(map(np.asarray, parts)))[:count], *blocks
    )
