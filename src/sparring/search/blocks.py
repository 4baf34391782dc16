"""Calling a compiled function on any number of rows."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

# Each size is compiled once. The small one serves a single game, and the rest of a large batch.
_SMALL, _LARGE = 32, 128


def in_blocks(function: Callable[..., Any], *rows: Any) -> Any:
    """`function(*rows)` on trees of NumPy arrays, in blocks that repeat a row as padding."""
    leaves, structure = jax.tree.flatten(rows)
    count, start, blocks = len(leaves[0]), 0, []
    while start < count:
        size = _LARGE if count - start > _LARGE // 2 else _SMALL
        block = (leaf.take(np.arange(start, start + size), 0, mode="clip") for leaf in leaves)
        blocks.append(function(*jax.tree.unflatten(structure, block)))
        start += size
    return jax.tree.map(
        lambda *parts: np.concatenate(list(map(np.asarray, parts)))[:count], *blocks
    )
