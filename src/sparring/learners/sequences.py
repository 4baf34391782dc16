"""Minibatches of consecutive steps, for backpropagation through time."""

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


class SequenceLayout(NamedTuple):
    """How a minibatch's flat rows form sequences."""

    seat: Int[Array, "span sequences movers"]
    restarts: Bool[Array, "span sequences movers"]  # see `restarts`
    seats: int


def split_sequences(tree: Tree, span: int) -> Tree:
    """[time, envs, ...] as [sequences, span, ...]. Each game's last is zero-padded."""

    def split_leaf(leaf: Array) -> Array:
        leaf = jnp.pad(leaf, [(0, -len(leaf) % span)] + [(0, 0)] * (leaf.ndim - 1))
        return merge_axes(split_axis(leaf, (len(leaf) // span, span)).swapaxes(1, 2))

    return jax.tree.map(split_leaf, tree)


def restarts(trajectory: Trajectory, carried: int, span: int) -> Bool[Array, "time envs movers"]:
    """The decisions that start from their stored memory instead of the recomputed one.

    These are a seat's first decision in a sequence or game; its first after the `carried` rows,
    which older weights produced; and other players' decisions, which use another network.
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


def unroll(
    cell: Callable[[Memory, Any], tuple[Memory, Any]],
    stored: Memory,
    rows: Any,
    sequences: SequenceLayout,
) -> Any:
    """The outputs of `cell` for each flat row, passing each seat's memory from move to move."""

    def step(by_seat: Array, now: tuple) -> tuple[Array, Any]:
        seat, restart, (stored, rows) = now
        before = where_rows(restart, stored, from_seats(seat, by_seat))
        after, outputs = split_axis(cell(*merge_axes((before, rows))), seat.shape)
        return to_seats(seat, after, by_seat), outputs

    shape = sequences.seat.shape
    blank = jnp.zeros((shape[1], sequences.seats, stored.shape[-1]))
    steps = (sequences.seat, sequences.restarts, split_axis((stored, rows), shape))
    return merge_axes(jax.lax.scan(step, blank, steps)[1], 3)


def fold_trajectory(
    step: Callable[[Carry, Any, Float[Array, " rows"], SequenceLayout | None], Carry],
    carry: Carry,
    trajectory: Trajectory,
    samples: Any,
    used: Bool[Array, "time envs movers"],
    key: PRNGKeyArray,
    setup: Setup,
    span: int | None,
) -> Carry:
    """Call `step(carry, flat rows, weights, layout)` on each minibatch of each epoch.

    Sequences of about `span` steps are shuffled, or single decisions if `span` is None.
    """
    (time, envs, movers), length = used.shape, setup.rollout_length
    max_batches = setup.config.minibatches
    fold = functools.partial(
        fold_minibatches,
        key=key,
        epochs=setup.config.epochs,
        max_batches=max_batches,
        axes=setup.axes,
    )
    if span is None:
        return fold(
            lambda carry, rows, weights: step(carry, rows, weights, None),
            carry,
            *merge_axes((samples, used), 3),
            size=-(-length * envs * movers // max_batches),
        )

    # Equal lengths, or the carried rows would leave a last sequence that is mostly padding.
    span = -(-time // max(round(time / span), 1))
    seat = trajectory.decisions.movers.seat
    rows = split_sequences((samples, used, seat, restarts(trajectory, time - length, span)), span)
    trainable = rows[1].any((1, 2))
    sequences, decisions = jax.lax.psum((trainable.sum(), used.sum()), setup.axes)
    share = sequences / jnp.maximum(decisions, 1)

    def sequence_step(carry: Carry, batch: tuple, weights: Array) -> Carry:
        samples, used, seat, restart = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), batch)
        flat = merge_axes((samples, used * weights[:, None] * share), 3)
        return step(carry, *flat, SequenceLayout(seat, restart, setup.spec.seats))

    size = -(-min(len(trainable), length * envs) // max_batches)
    return fold(sequence_step, carry, rows, trainable, size=size)
