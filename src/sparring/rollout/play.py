"""A batch of games among any players. Matches and live games share it."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Bool, PRNGKeyArray

from sparring.agents.keys import key_data
from sparring.agents.records import NOBODY
from sparring.agents.rows import split_axis
from sparring.core.spaces import Role
from sparring.envs.contract import TimeStep
from sparring.nets.distributions import Action, within_bounds
from sparring.players import Player, View
from sparring.players.contract import Probabilities
from sparring.players.seating import choose_by_seat
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.state import RolloutState, Turn, move


class Choices(NamedTuple):
    """What the movers of one role chose, by [envs, movers]."""

    action: Action  # within the game's bounds
    probabilities: tuple[Probabilities | None, ...]  # by player


def seat_players(rollout: RolloutState, players: Sequence[Player]) -> RolloutState:
    """Give each player a fresh memory for every seat. `rollout.players` says who sits where."""
    shape = rollout.players.shape
    memory = tuple(player.start(rollout.players.size) for player in players)
    return rollout._replace(memory=split_axis(memory, shape))


def plan_moves(
    runtime: EnvRuntime,
    players: Sequence[Player],
    rollout: RolloutState,
    playing: Bool[Any, " envs"],
    seed: Sequence[int],
) -> tuple[Player, ...]:
    """The players for the next `play_move`, once those that plan have done so. Not compiled."""
    if not any(player.plans for player in players):
        return tuple(players)
    simulator = runtime.simulator(rollout.state, rollout.movers)
    seat = np.max([np.asarray(movers.seat)[:, 0] for movers in rollout.movers], 0)
    mover = np.asarray(rollout.players)[np.arange(len(seat)), seat]
    chooses = np.asarray(playing) & (seat != NOBODY) & (np.asarray(rollout.opening) == 0)
    rng = np.random.default_rng(key_data("plan", *seed))
    return tuple(
        player.plan(simulator, chooses & (mover == index), rng)
        for index, player in enumerate(players)
    )


def play_move(
    runtime: EnvRuntime,
    players: Sequence[Player],
    rollout: RolloutState,
    playing: Bool[Array, " envs"],
    key: PRNGKeyArray,
) -> tuple[RolloutState, TimeStep, tuple[Choices, ...]]:
    """Step every game once. Bots are called only in those that are still `playing`."""

    def choose(role: Role, turn: Turn, key: PRNGKeyArray) -> tuple[Any, Action, Choices]:
        active = playing.repeat(runtime.spec.movers(role)) & (turn.movers.seat != NOBODY)
        call_bots = functools.partial(runtime.call_bots, state=rollout.state)
        view = View(role, *turn.movers, active, call_bots)
        memory, action, probabilities = choose_by_seat(
            players, turn.memory, view, turn.player, turn.at_random, key
        )
        return memory, action, Choices(within_bounds(role.action, action), probabilities)

    return move(runtime.vector_env(), rollout, choose, key)
