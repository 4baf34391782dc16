"""Tiny games whose best play is known, and searches of them."""

import random
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sparring.agents.records import NOBODY, Movers
from sparring.agents.weights import PolicySpec
from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, Role
from sparring.envs.contract import Env, TimeStep
from sparring.envs.python.live_games import live_game
from sparring.nets.config import NetworkConfig
from sparring.players import SearchPlayer
from sparring.search.user_states import UserGames
from tests.agents.made_up import random_weights


class Tree:
    """A node is `(seat, child, ...)`, a list of returns, or `{probability: node, None: node}`."""

    perfect_information = True

    def __init__(self, root, seats=2, actions=3):
        self.root, self.seats, self.actions = root, seats, actions
        self.reset(np.random.default_rng(0))

    def reset(self, rng):
        self.rng, self.node, self.path = rng, self.root, 1

    def copy(self):
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def to_move(self):
        return self.node[0]

    def legal(self):
        return list(range(len(self.node) - 1))

    def roll(self):
        return self.rng.random()

    def step(self, action):
        self.node, self.path = self.node[1 + action], self.path * 4 + action
        if isinstance(self.node, dict):
            chance = next(iter(self.node))
            is_lucky = self.roll() < chance
            self.node, self.path = self.node[chance if is_lucky else None], self.path * 2 + is_lucky

    def observe(self, seat):
        return [self.path % 1000]

    def result(self):
        return self.node if isinstance(self.node, list) else None


class GlobalDice(Tree):
    def roll(self):
        return random.random()


class UnseededDice(Tree):
    def roll(self):
        return np.random.default_rng().random()


class Guess:
    """Call a coin, twice. Each right call pays 1, so no honest player expects more than 1."""

    seats, actions, perfect_information = 1, 2, True

    def reset(self, rng):
        self.rng, self.calls, self.right = rng, 0, 0

    def to_move(self):
        return 0

    def legal(self):
        return [0, 1]

    def toss(self):
        return self.rng.integers(2)

    def step(self, action):
        self.calls, self.right = self.calls + 1, self.right + (action == self.toss())

    def observe(self, seat):
        return [self.calls, self.right]

    def result(self):
        return [self.right] if self.calls == 2 else None


class TossesAtReset(Guess):
    def reset(self, rng):
        super().reset(rng)
        self.coins = rng.integers(2, size=2).tolist()

    def toss(self):
        return self.coins[self.calls]


class TossesAhead(Guess):
    """The first coin is always 0, and each step tosses the next."""

    def reset(self, rng):
        super().reset(rng)
        self.coin = 0

    def toss(self):
        coin, self.coin = self.coin, self.rng.integers(2)
        return coin


def _role(name, seat, choices):
    observation, action = (ObservationField(shape=(1,)),), ActionSpace(branches=(choices,))
    return Role(name=name, seats=(seat,), observation=observation, action=action)


class JaxGuess(Env):
    """Call one coin, for 1 if right. The state is what the coin comes from."""

    spec = EnvSpec(roles=(_role("player", 0, 2),), kind="cooperative", perfect_information=True)

    def __init__(self, holds):
        self.holds = holds

    def reset(self, key):
        states = {"key": key, "raw key": jax.random.key_data(key), "coin": self._toss(key)}
        return states[self.holds], self._time_step(False, False)

    def step(self, state, actions, key):
        coin = state if self.holds == "coin" else self._toss(state)
        return state, self._time_step(actions[0].discrete[0, 0] == coin, True)

    def _toss(self, key):
        return jax.random.bernoulli(key).astype(int)

    def _time_step(self, reward, is_over):
        movers = Movers(jnp.zeros(1, int), {"obs": jnp.zeros((1, 1))}, jnp.ones((1, 2), bool))
        reward, is_over = jnp.full((1, 1), reward, jnp.float32), jnp.bool_(is_over)
        return TimeStep((movers,), jnp.ones(1, bool), reward, is_over, jnp.bool_(False))


class BaitState(NamedTuple):
    clock: Any
    took: Any


class Bait(Env):
    """Seat 0 may take 1 from seat 1 (action 1 of 2). Seat 1 may then take 3 (action 2 of 3)."""

    spec = EnvSpec(
        roles=(_role("first", 0, 2), _role("second", 1, 3)),
        perfect_information=True,
        stakes_vary=True,
    )

    def reset(self, key):
        return self._at(BaitState(jnp.int32(0), jnp.bool_(False)), 0)

    def step(self, state, actions, key):
        takes = (state.clock == 0) & (actions[0].discrete[0, 0] == 1)
        punishes = state.took & (actions[1].discrete[0, 0] == 2)
        return self._at(BaitState(state.clock + 1, takes), 1 * takes - 3 * punishes)

    def _at(self, state, gain):
        movers = tuple(
            Movers(
                jnp.where(state.clock == seat, seat, NOBODY)[None],
                {"obs": jnp.full((1, 1), state.took, jnp.float32)},
                jnp.ones((1, 2 + seat), bool),
            )
            for seat in range(2)
        )
        reward = jnp.array([[1.0], [-1.0]]) * gain
        return state, TimeStep(movers, jnp.ones(2, bool), reward, state.clock > 1, jnp.bool_(False))


def made_up_agent(spec, value=None, **network):
    """Random weights. With `value`, the priors are even and every position is worth that."""
    policy_spec = PolicySpec(spec=spec, network=NetworkConfig(hidden=(4,), **network))
    weights = random_weights(policy_spec, value=["head"])
    if value is not None:
        weights = {
            name: np.full_like(array, value * name.endswith("shift"))
            if name.endswith(("head/weight", "head/bias", "shift"))
            else array
            for name, array in weights.items()
        }
    return policy_spec, weights


def spec_of(state, **facts):
    return live_game(state).spec.model_copy(update=facts)


def analyse(states, simulations, value=None, seconds=None, **facts):
    """By random rollouts, or by a network that gives every position this `value`."""
    spec, player = spec_of(states[0], **facts), SearchPlayer(None, simulations, seconds)
    if value is not None:
        player = SearchPlayer.of(*made_up_agent(spec, value), simulations)
    simulator, count = UserGames(spec).simulator(states, None)
    return player.search(simulator, np.arange(count), np.random.default_rng(0))
