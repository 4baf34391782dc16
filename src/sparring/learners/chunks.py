"""Stretches of one game's steps, kept whole so that memory can be replayed through them."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.agents.policy import Memory
from sparring.agents.records import Trajectory
from sparring.agents.rows import from_seats, merge_axes, split_axis, to_seats, where_rows
from sparring.learners.contract import Setup
from sparring.learners.minibatches import fold_minibatches

Tree = TypeVar("Tree")
Carry = TypeVar("Carry")


class Chunks(NamedTuple):
    """How a minibatch's flat rows follow one another."""

    seat: Int[Array, "span chunks movers"]
    restarts: Bool[Array, "span chunks movers"]  # see `restarts`
    seats: int


def cut(tree: Tree, span: int) -> Tree:
    """[time, envs, ...] as [chunks, span, ...]. Each environment's last is padded with zeros."""

    def cut_leaf(leaf: Array) -> Array:
        leaf = jnp.pad(leaf, [(0, -len(leaf) % span)] + [(0, 0)] * (leaf.ndim - 1))
        return merge_axes(split_axis(leaf, (len(leaf) // span, span)).swapaxes(1, 2))

    return jax.tree.map(cut_leaf, tree)


def restarts(trajectory: Trajectory, carried: int, span: int) -> Bool[Array, "time envs movers"]:
    """The decisions that start from their stored memory, and not from the replayed one.

    They are a seat's first in a chunk or a game; its first after the `carried` rows, which older
    weights made; and those of other players, whose memory is not the learner's to compute.
    """
    decisions = trajectory.decisions
    time = jnp.arange(len(trajectory.terminated))
    breaks = ((time + 1) % span == 0) | (time < carried)
    breaks = breaks[:, None] | trajectory.terminated | trajectory.truncated

    def step(waiting: Array, now: tuple) -> tuple[Array, Array]:
        seat, broken = now
        first = from_seats(seat, waiting)
        return to_seats(seat, jnp.zeros_like(first), waiting) | broken[:, None], first

    waiting = jnp.ones_like(trajectory.alive[0])
    return jax.lax.scan(step, waiting, (decisions.movers.seat, breaks))[1] | ~decisions.trainable


def replay(
    recall: Callable[[Memory, Any], tuple[Memory, Any]], stored: Memory, rows: Any, chunks: Chunks
) -> Any:
    """What `recall` gives for each flat row, when each seat's memory passes from move to move."""

    def step(by_seat: Array, now: tuple) -> tuple[Array, Any]:
        seat, restart, (stored, rows) = now
        before = where_rows(restart, stored, from_seats(seat, by_seat))
        after, outputs = split_axis(recall(*merge_axes((before, rows))), seat.shape)
        return to_seats(seat, after, by_seat), outputs

    shape = chunks.seat.shape
    blank = jnp.zeros((shape[1], chunks.seats, stored.shape[-1]))
    steps = (chunks.seat, chunks.restarts, split_axis((stored, rows), shape))
    return merge_axes(jax.lax.scan(step, blank, steps)[1], 3)


def fold_trajectory(
    step: Callable[[Carry, Any, Float[Array, " rows"], Chunks | None], Carry],
    carry: Carry,
    trajectory: Trajectory,
    samples: Any,
    used: Bool[Array, "time envs movers"],
    key: PRNGKeyArray,
    setup: Setup,
    span: int | None,
) -> Carry:
    """Call `step(carry, flat rows, weights, chunks)` on each minibatch of each epoch.

    What is shuffled is chunks of about `span` steps; or with None, single decisions.
    """
    (time, envs, movers), length = used.shape, setup.rollout_length
    most = setup.config.minibatches
    fold = functools.partial(
        fold_minibatches, key=key, epochs=setup.config.epochs, most=most, axes=setup.axes
    )
    if span is None:
        return fold(
            lambda carry, rows, weights: step(carry, rows, weights, None),
            carry,
            *merge_axes((samples, used), 3),
            size=-(-length * envs * movers // most),
        )

    # Evenly, so that the carried rows do not leave a last chunk that is nearly all padding.
    span = -(-time // max(round(time / span), 1))
    seat = trajectory.decisions.movers.seat
    rows = cut((samples, used, seat, restarts(trajectory, time - length, span)), span)
    wanted = rows[1].any((1, 2))
    chunks, decisions = jax.lax.psum((wanted.sum(), used.sum()), setup.axes)
    share = chunks / jnp.maximum(decisions, 1)

    def chunk_step(carry: Carry, batch: tuple, weights: Array) -> Carry:
        samples, used, seat, restart = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), batch)
        flat = merge_axes((samples, used * weights[:, None] * share), 3)
        return step(carry, *flat, Chunks(seat, restart, setup.spec.seats))

    size = -(-min(len(wanted), length * envs) // most)
    return fold(chunk_step, carry, rows, wanted, size=size)
