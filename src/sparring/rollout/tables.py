"""A batch of games in progress, and one move in all of them. Training and matches share it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.agents.policy import Memory
from sparring.agents.records import NOBODY, Movers
from sparring.agents.rows import from_seats, merge_axes, split_axis, to_seats
from sparring.core.spaces import Role
from sparring.envs.contract import TimeStep
from sparring.nets.distributions import Action, within_bounds
from sparring.rollout.dealer import Dealer


class Tables(NamedTuple):
    state: Any
    movers: tuple[Movers, ...]
    players: Int[Array, "envs seats"]  # fixed for the whole game
    memory: Float[Array, "envs seats memory"]
    returns: Float[Array, "envs seats"]
    opening: Int[Array, " envs"]  # random moves still to be made


class Turn(NamedTuple):
    """One role's movers in every game, as flat rows."""

    movers: Movers
    memory: Memory
    player: Int[Array, " rows"]
    at_random: Bool[Array, " rows"]


# Returns the new memory, the actions, and anything else to report about each row.
Choose = Callable[[Role, Turn, PRNGKeyArray], tuple[Memory, Action, Any]]


def seated(
    dealt: tuple[Any, TimeStep],
    players: Int[Array, "envs seats"],
    opening: Int[Array, " envs"],
    memory_size: int,
) -> Tables:
    """New games, from what a dealer gave."""
    state, start = dealt
    memory = jnp.zeros((*players.shape, memory_size))
    return Tables(state, start.movers, players, memory, start.reward[..., 0], opening)


def move(
    dealer: Dealer, tables: Tables, choose: Choose, key: PRNGKeyArray
) -> tuple[Tables, TimeStep, tuple[Any, ...]]:
    """Step every game once. Also returns what `choose` reported, by role."""
    step_key, *role_keys = jax.random.split(key, 1 + len(dealer.spec.roles))
    memory, actions, reports = tables.memory, [], []
    for role, movers, role_key in zip(dealer.spec.roles, tables.movers, role_keys, strict=True):
        before, player = from_seats(movers.seat, (tables.memory, tables.players))
        at_random = (tables.opening[:, None] > 0) & (movers.seat != NOBODY)
        turn = merge_axes(Turn(movers, before, player, at_random))
        after, action, report = split_axis(choose(role, turn, role_key), movers.seat.shape)
        memory = to_seats(movers.seat, after, memory)
        actions.append(within_bounds(role.action, action))
        reports.append(report)
    state, step = dealer.step(tables.state, tuple(actions), step_key)
    returns = tables.returns + step.reward[..., 0]
    opening = jnp.maximum(tables.opening - 1, 0)
    tables = Tables(state, step.movers, tables.players, memory, returns, opening)
    return tables, step, tuple(reports)
