"""A batch of games among any players. Matches and live games share it."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, PRNGKeyArray

from sparring.agents.records import NOBODY
from sparring.agents.rows import split_axis
from sparring.core.errors import UsageError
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


def play_move(
    runtime: EnvRuntime,
    players: Sequence[Player],
    rollout: RolloutState,
    playing: Bool[Array, " envs"],
    key: PRNGKeyArray,
) -> tuple[RolloutState, TimeStep, tuple[Choices, ...]]:
    """Step every game once. Bots are called only in those that are still `playing`."""
    needs_state = [player for player in players if player.needs_state]
    if needs_state and not runtime.can_save_state:
        raise UsageError(
            f"{type(needs_state[0]).__name__} needs the game's state, which only a JAX game has."
        )

    def choose(role: Role, turn: Turn, key: PRNGKeyArray) -> tuple[Any, Action, Choices]:
        game_of_row = np.arange(len(rollout.players)).repeat(runtime.spec.movers(role))

        def by_row(by_game: Array) -> Array:
            return by_game[game_of_row]

        active = by_row(playing) & (turn.movers.seat != NOBODY)
        state = jax.tree.map(by_row, rollout.state) if needs_state else None
        call_bots = functools.partial(runtime.call_bots, state=rollout.state)
        view = View(role, *turn.movers, active, state, call_bots)
        memory, action, probabilities = choose_by_seat(
            players, turn.memory, view, turn.player, turn.at_random, key
        )
        return memory, action, Choices(within_bounds(role.action, action), probabilities)

    return move(runtime.vector_env(), rollout, choose, key)
