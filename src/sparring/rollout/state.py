"""A batch of games in progress, and one move in all of them. Training and matches share it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.agents.records import NOBODY, Movers
from sparring.agents.rows import from_seats, merge_axes, split_axis, to_seats, where_rows
from sparring.core.errors import GameError
from sparring.core.spaces import Role
from sparring.envs.contract import TimeStep
from sparring.nets.distributions import Action, within_bounds
from sparring.rollout.vector_env import VectorEnv

_HUGE = 1e12  # whose square, and sums of that, still fit a float32


class RolloutState(NamedTuple):
    state: Any
    movers: tuple[Movers, ...]
    players: Int[Array, "envs seats"]  # fixed for the whole game
    memory: Any  # a tree with [envs, seats] on every leaf
    returns: Float[Array, "envs seats"]
    opening: Int[Array, " envs"]  # moves left in the random opening


class Turn(NamedTuple):
    """One role's movers in every game, as flat rows."""

    movers: Movers
    memory: Any
    player: Int[Array, " rows"]
    at_random: Bool[Array, " rows"]


# Returns the new memory, the actions, and anything else to report about each row.
Choose = Callable[[Role, Turn, PRNGKeyArray], tuple[Any, Action, Any]]


def initial_state(
    started: tuple[Any, TimeStep],
    players: Int[Array, "envs seats"],
    opening: Int[Array, " envs"],
    memory_size: int,
) -> RolloutState:
    """New games, from what a `VectorEnv` reset."""
    state, start = started
    memory = jnp.zeros((*players.shape, memory_size))
    return RolloutState(state, start.movers, players, memory, start.reward[..., 0], opening)


def move(
    vector_env: VectorEnv, rollout: RolloutState, choose: Choose, key: PRNGKeyArray
) -> tuple[RolloutState, TimeStep, tuple[Any, ...]]:
    """Step every game once. Also returns what `choose` reported, by role."""
    roles = vector_env.spec.roles
    step_key, *role_keys = jax.random.split(key, 1 + len(roles))
    memory, actions, reports = rollout.memory, [], []
    for role, movers, role_key in zip(roles, rollout.movers, role_keys, strict=True):
        before, player = from_seats(movers.seat, (rollout.memory, rollout.players))
        at_random = (rollout.opening[:, None] > 0) & (movers.seat != NOBODY)
        turn = merge_axes(Turn(movers, before, player, at_random))
        after, action, report = split_axis(choose(role, turn, role_key), movers.seat.shape)
        memory = to_seats(movers.seat, after, memory)
        actions.append(within_bounds(role.action, _finite(action)))
        reports.append(report)
    state, step = vector_env.step(rollout.state, tuple(actions), step_key)
    if (step.cut_off is None) != (step.final is None):
        raise GameError("The game's TimeStep has only one of cut_off and final. Give both.")
    returns = rollout.returns + step.reward[..., 0]
    opening = jnp.maximum(rollout.opening - 1, 0)
    rollout = RolloutState(state, step.movers, rollout.players, memory, returns, opening)
    return rollout, step, tuple(reports)


def final_movers(step: TimeStep) -> tuple[Movers, ...]:
    """By role, the last views of the seats whose time ran out on this step of each game."""
    game_truncated = step.truncated & ~step.terminated
    finals = []
    for number, movers in enumerate(step.movers):
        shown = game_truncated[:, None]
        if step.final is not None and step.cut_off is not None:
            movers = where_rows(game_truncated, movers, step.final[number])
            shown |= from_seats(movers.seat, step.cut_off)
        finals.append(movers._replace(seat=jnp.where(shown, movers.seat, NOBODY)))
    return tuple(finals)


def _finite(action: Action) -> Action:
    """A game is never handed NaN or infinity, so any that it gives back is its own."""
    if not action.continuous.size:
        return action
    vector = jnp.where(jnp.isnan(action.continuous), 0, action.continuous)
    return action._replace(continuous=jnp.clip(vector, -_HUGE, _HUGE))
