"""Who sits where, and how a finished game is scored."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from sparring.agents.policy import Policies
from sparring.core.spaces import EnvSpec
from sparring.nets.distributions import draw_flat

CURRENT = -1  # in place of a slot: the member's own, current weights


class Opponents(NamedTuple):
    """One member's opponents for a round."""

    policies: Policies  # stacked by slot
    offered: Int[Array, " opponents"]  # the slots that new games draw from; the rest are draining
    bots: Int[Array, " slots"] | None = None  # the runtime's number for each; None if it has none
    plays_itself: Bool[ArrayLike, ""] = True  # in its share of the games; an exploiter never does


def side_of_seat(spec: EnvSpec) -> Int[np.ndarray, " seats"]:
    side = {seat: index for index, seats in enumerate(spec.sides) for seat in seats}
    return np.array([side[seat] for seat in range(spec.seats)])


def draw_players(
    spec: EnvSpec,
    offered: Int[Array, " opponents"],
    self_share: float | Array,
    shape: tuple[int, ...],
    key: PRNGKeyArray,
) -> Int[Array, "*shape seats"]:
    """The member takes every seat, or one side while each other side draws a slot."""
    if not len(offered):
        return jnp.full((*shape, spec.seats), CURRENT)
    self_key, side_key, slot_key = jax.random.split(key, 3)
    sides = len(spec.sides)
    own = jax.random.randint(side_key, (*shape, 1), 0, sides) == jnp.arange(sides)
    own |= jax.random.bernoulli(self_key, self_share, (*shape, 1))
    slots = draw_flat(jax.random.choice, slot_key, (*shape, sides), a=offered)
    players = jnp.where(own, CURRENT, slots)
    return players[..., side_of_seat(spec)]


def scores(spec: EnvSpec, returns: Float[Any, "*batch seats"]) -> Float[Any, "*batch seats"]:
    """Each seat's side's share of first place by whole return, ties split. NumPy or JAX."""
    by_side = _by_side(spec, returns)
    first = by_side == by_side.max(-1, keepdims=True)
    return (first / first.sum(-1, keepdims=True).clip(1))[..., side_of_seat(spec)]


def net_returns(spec: EnvSpec, returns: Float[Any, "*batch seats"]) -> Float[Any, "*batch seats"]:
    """Each seat's side's return, less the mean of all sides'."""
    by_side = _by_side(spec, returns)
    return (by_side - by_side.mean(-1, keepdims=True))[..., side_of_seat(spec)]


def _by_side(spec: EnvSpec, returns: Float[Any, "*batch seats"]) -> Float[Any, "*batch sides"]:
    members = side_of_seat(spec)[:, None] == np.arange(len(spec.sides))
    return (returns[..., None] * members).sum(-2) / members.sum(0)
