"""One move for each row of a batch, each by its own snapshot."""

import inspect
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from sparring.core.errors import UsageError
from sparring.pool.grouped import apply_by_slot
from sparring.pool.stack import Stack

# (weights, memory, obs, legal) -> (memory, logits or a distribution), on one unbatched row
Policy = Callable[[Any, Any, Any, Any], tuple[Any, Any]]


@eqx.filter_jit
def act(
    policy: Policy,
    stack: Stack,
    slots: Int[Array, " rows"],
    memory: PyTree,
    obs: PyTree,
    legal: PyTree,
    key: PRNGKeyArray,
    greedy: bool,
) -> tuple[PyTree, PyTree]:
    """A row with slot -1 keeps its memory, and its action is -1, or NaN if continuous."""

    def one_row(arrays: tuple[Any, ...], row: tuple[Any, ...]) -> tuple[Any, Any, Any]:
        memory, obs, legal, key = row
        result = policy(stack.assemble(arrays), memory, obs, legal)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise UsageError("A policy must return (memory, logits). Its memory may be None.")
        memory, output = result
        if legal is not None:
            output = getattr(output, "logits", output)  # a categorical distribution is masked too
        if eqx.is_array(output):
            return memory, output, None  # sampled below, for all rows at once, which is cheaper
        return memory, None, _from_distribution(output, key, greedy)

    rows = memory, obs, legal, jax.random.split(key, len(slots))
    after, logits, actions = apply_by_slot(jax.vmap(one_row, (None, 0)), stack.arrays, slots, rows)
    if logits is not None:
        actions = _from_logits(logits, legal, key, greedy)

    def where_played(new: Array, otherwise: Any) -> Array:
        return jnp.where((slots >= 0).reshape(-1, *[1] * (new.ndim - 1)), new, otherwise)

    actions = jax.tree.map(
        lambda part: where_played(part, jnp.nan if eqx.is_inexact_array(part) else -1), actions
    )
    if memory is None:
        return actions, after
    if not eqx.tree_equal(jax.tree.map(jnp.shape, after), jax.tree.map(jnp.shape, memory)):
        raise UsageError("A policy must return a memory shaped like the one it was given.")
    return actions, jax.tree.map(where_played, after, memory)


def _from_logits(
    logits: Float[Array, "rows *branches choices"], legal: Any, key: PRNGKeyArray, greedy: bool
) -> Int[Array, "rows *branches"]:
    if logits.ndim < 2:
        raise UsageError("A policy must return one logit for each action, not a single number.")
    if legal is None:
        legal = jnp.ones(logits.shape, bool)
    elif (shape := getattr(legal, "shape", None)) != logits.shape:
        raise UsageError(f"legal has shape {shape}, but the logits have {logits.shape}.")
    legal = legal.astype(bool)
    # Clipped, so that every legal action ranks above the illegal ones. Shifted to a maximum of 0,
    # so that the sampling noise is not lost to rounding.
    logits = jnp.clip(logits.astype(jnp.float32), -1e37, 1e37)
    logits -= jnp.max(logits, -1, keepdims=True, where=legal, initial=-jnp.inf)
    logits = jnp.where(legal, logits, -jnp.inf)
    return logits.argmax(-1) if greedy else jax.random.categorical(key, logits)


def _from_distribution(distribution: Any, key: PRNGKeyArray, greedy: bool) -> PyTree:
    method = "mode" if greedy else "sample"
    if not hasattr(distribution, method):
        raise UsageError(
            f"A policy must return logits, or a distribution with {method}(), "
            f"not {type(distribution).__name__}."
        )
    if greedy:
        return distribution.mode()
    if "seed" in inspect.signature(distribution.sample).parameters:
        return distribution.sample(seed=key)
    return distribution.sample(key)
