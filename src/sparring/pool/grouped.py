"""Many networks at once: rows are sorted into tiles by who plays them.

Each tile is then one matrix product. Gathering a copy of the weights for every row costs about
a hundred times as much.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from sparring.agents.backend import on_accelerator

_SMALLEST_TILE, _LARGEST_TILE = 8, 32
_LARGEST_TILE_ON_ACCELERATOR = 256  # where each tile gets its own copy of the weights


def _tiling(rows: int, slots: int) -> tuple[int, int]:
    """The rows in a tile, and the most tiles that any assignment fills."""
    largest = _LARGEST_TILE_ON_ACCELERATOR if on_accelerator() else _LARGEST_TILE
    tile = min(max(rows // slots, _SMALLEST_TILE), largest)
    return tile, rows // tile + min(slots, rows)


def copies_of_weights(rows: int, slots: int) -> int:
    """That `apply_by_slot` makes at once, for estimating memory."""
    return _tiling(rows, slots)[1] if on_accelerator() else 0


def apply_by_slot(
    function: Callable[[Any, Any], Any],
    stacked: Any,
    slots: Int[Array, " rows"],
    rows: Any,
) -> Any:
    """`function(stacked[slot], rows)` for each row's own slot. A negative slot gives zeros."""
    count, capacity = len(slots), len(jax.tree.leaves(stacked)[0])
    tile, max_tiles = _tiling(count, capacity)

    # A counting sort, with each slot's rows padded to whole tiles.
    matches = slots[:, None] == jnp.arange(capacity)
    rank = jnp.cumsum(matches, axis=0)
    tiles = -(-rank[-1] // tile)
    ends = jnp.cumsum(tiles)
    place = jnp.sum(matches * ((ends - tiles) * tile + rank - 1), axis=1)
    place = jnp.where(slots >= 0, place, max_tiles * tile)
    source = jnp.zeros(max_tiles * tile, int).at[place].set(jnp.arange(count), mode="drop")
    source = source.reshape(max_tiles, tile)
    owner = jnp.minimum(jnp.sum(jnp.arange(max_tiles)[:, None] >= ends, axis=1), capacity - 1)

    def run(index: Array) -> Any:
        weights = jax.tree.map(lambda leaf: leaf[owner[index]], stacked)
        return function(weights, jax.tree.map(lambda leaf: leaf[source[index]], rows))

    def store(index: Array, outputs: Any) -> Any:
        return jax.tree.map(lambda all_, one: all_.at[index].set(one), outputs, run(index))

    if on_accelerator():
        outputs = jax.vmap(run)(jnp.arange(max_tiles))
    else:  # one tile at a time stays in cache, and skips empty ones
        shapes = jax.eval_shape(run, jnp.zeros((), int))
        empty = jax.tree.map(lambda leaf: jnp.zeros((max_tiles, *leaf.shape), leaf.dtype), shapes)
        outputs = jax.lax.fori_loop(0, ends[-1], store, empty)
    return jax.tree.map(
        lambda leaf: jax.lax.collapse(leaf, 0, 2).at[place].get(mode="fill", fill_value=0), outputs
    )
