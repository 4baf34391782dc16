"""Shuffled minibatches of the trainable rows, so that little work goes to masked ones."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.agents.normaliser import Axes

Carry = TypeVar("Carry")

_MIN_RANDOM_BITS = 12


def shuffled_first(used: Bool[Array, " rows"], key: PRNGKeyArray) -> Int[Array, " rows"]:
    """Every row's index, those in use first and in random order."""
    index_bits = (len(used) - 1).bit_length()
    ranks = (jax.random.bits(key, used.shape) >> 1) | ((~used).astype(jnp.uint32) << 31)
    if 31 - index_bits < _MIN_RANDOM_BITS:
        return jnp.argsort(ranks)
    # Sorting one array, with the index in its low bits, is several times faster than argsort.
    ranks = (ranks >> index_bits << index_bits) | jnp.arange(len(used), dtype=jnp.uint32)
    return (jnp.sort(ranks, stable=False) & ((1 << index_bits) - 1)).astype(jnp.int32)


def fold_minibatches(
    step: Callable[[Carry, Any, Float[Array, " size"]], Carry],
    carry: Carry,
    rows: Any,
    used: Bool[Array, " rows"],
    key: PRNGKeyArray,
    *,
    epochs: int,
    max_batches: int,
    size: int,
    axes: Axes = (),
) -> Carry:
    """Call `step(carry, minibatch, weights)` on as many minibatches as the used rows fill.

    The rows are split evenly. Weights are 0 for padding, and sum to about 1 over devices.
    Rows beyond `max_batches * size` are skipped, different ones each epoch.
    """
    count = jnp.minimum(used.sum(), max_batches * size)
    counts = jax.lax.all_gather(count, axes) if axes else count
    batches = -(-counts.max() // size)
    each = -(-count // jnp.maximum(batches, 1))
    weight = batches / jnp.maximum(counts.sum(), 1)

    def epoch(carry: Carry, key: PRNGKeyArray) -> tuple[Carry, None]:
        order = jnp.pad(shuffled_first(used, key), (0, max_batches + size))

        def minibatch(index: Array, carry: Carry) -> Carry:
            chosen = jax.lax.dynamic_slice_in_dim(order, index * each, size)
            real = jnp.arange(size) < jnp.minimum(each, count - index * each)
            batch = jax.tree.map(lambda leaf: leaf.at[chosen].get(mode="promise_in_bounds"), rows)
            return step(carry, batch, real * weight)

        return jax.lax.fori_loop(0, batches, minibatch, carry), None

    return jax.lax.scan(epoch, carry, jax.random.split(key, epochs))[0]
