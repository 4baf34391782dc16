"""Moving rows of trees between the seat axis, the mover axis and one flat batch."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

Tree = TypeVar("Tree")


def where_rows(condition: Bool[Array, "*rows"], chosen: Tree, otherwise: Tree) -> Tree:
    """`jnp.where` over trees, with the condition on the leading axes."""

    def choose(a: Array, b: Array) -> Array:
        trailing = (1,) * (jnp.ndim(b) - condition.ndim)
        return jax.lax.select(
            jnp.broadcast_to(condition.reshape(condition.shape + trailing), jnp.shape(b)),
            jnp.broadcast_to(a, jnp.shape(b)),
            b,
        )

    return jax.tree.map(choose, chosen, otherwise)


def from_seats(seat: Int[Array, "envs movers"], by_seat: Tree) -> Tree:
    """Each mover's entry of [envs, seats, ...]. Padding gets seat 0's."""

    def take(leaf: Array) -> Array:
        if leaf.shape[1] == 1:
            return jnp.broadcast_to(leaf, seat.shape + leaf.shape[2:])
        index = jnp.maximum(seat, 0).reshape(seat.shape + (1,) * (leaf.ndim - 2))
        return jnp.take_along_axis(leaf, index, axis=1, mode="promise_in_bounds")

    return jax.tree.map(take, by_seat)


def to_seats(seat: Int[Array, "envs movers"], by_mover: Tree, by_seat: Tree) -> Tree:
    """`by_seat` with each mover's entry in its seat. Padding changes nothing."""
    if not (leaves := jax.tree.leaves(by_seat)):
        return by_seat
    sits = seat[:, None, :] == jnp.arange(leaves[0].shape[1])[:, None]
    return where_rows(sits.any(-1), from_seats(sits.argmax(-1), by_mover), by_seat)


def merge_axes(tree: Tree, count: int = 2) -> Tree:
    """Flatten the first `count` axes into one."""
    return jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, count), tree)


def split_axis(tree: Any, shape: tuple[int, ...]) -> Any:
    """Undo `merge_axes`."""
    return jax.tree.map(lambda leaf: leaf.reshape(shape + leaf.shape[1:]), tree)


def over_first_axis(function: Callable[..., Any], side_by_side: bool) -> Callable[..., Any]:
    """`vmap`; or one at a time, which stays in a CPU's cache and skips untaken branches."""
    if side_by_side:
        return jax.vmap(function)
    return lambda *arguments: jax.lax.map(lambda one: function(*one), arguments)
