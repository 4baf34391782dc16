"""A JAX game that breaks its contract is named, wherever it is played."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.agents.records import NOBODY, Movers
from sparring.core.errors import GameError
from sparring.evaluation.arena import Arena, Match
from sparring.nets.distributions import Distribution
from sparring.play.live_game import LiveGame
from sparring.players import RANDOM
from sparring.rollout.checks import find_violations, raise_violation
from sparring.rollout.collector import Collector
from sparring.rollout.config import RolloutConfig
from sparring.rollout.runtime import EnvRuntime
from tests.probes import ConstantReward, MixedActions, Sacrifice, TurnsNaN


class EmptyMask(ConstantReward):
    """Allows nothing from step `start` on."""

    def __init__(self, start):
        super().__init__(length=4)
        self.start = start

    def movers(self, state):
        (movers,) = super().movers(state)
        return (movers._replace(legal=movers.legal & (state.clock < self.start)),)


class Strict(MixedActions):
    """Pays NaN for a masked choice, as it does for a number that is NaN."""

    def play(self, state, actions):
        reward, note = super().play(state, actions)
        return jnp.where(reward < -50, jnp.nan, reward), note


def checked(seat=(0, 1, 2, 3), obs=0.0, legal=True, reward=0.0, final=0.0):
    """One step of `Sacrifice`, with the given values in the row of seat 2."""
    arrays = np.zeros((4, 7)), np.ones((4, 2), bool), np.zeros((4, 1)), np.zeros((4, 7))
    for array, value in zip(arrays, (obs, legal, reward, final), strict=True):
        array[2] = value
    movers = Movers(np.array(seat), {"obs": arrays[0]}, arrays[1])
    last = movers._replace(obs={"obs": arrays[3]})
    raise_violation(find_violations(Sacrifice.spec, [movers], arrays[2], [last]), "game")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"reward": np.nan}, "seat 2 a reward that is NaN or infinite"),
        ({"reward": -np.inf}, "seat 2 a reward that is NaN or infinite"),
        ({"obs": np.inf}, r"seat 2 \(player\) an observation \(obs\) with NaN"),
        ({"obs": np.nan, "seat": (0, 1, NOBODY, 3)}, "a row whose seat is NOBODY"),
        ({"final": np.nan}, "seat 2 .* a final observation"),
        ({"legal": False}, "seat 2 .* mask that allows nothing"),
        ({"seat": (0, 1, 4, 3)}, "none of its seats"),
        ({"seat": (0, 1, -2, 3)}, "none of its seats"),
        ({"seat": (0, 1, 1, 3)}, "seat 1 twice"),
        ({"seat": (NOBODY,) * 4}, "0 seats to move"),
    ],
)
def test_each_violation_is_named(fault, message):
    with pytest.raises(GameError, match=message):
        checked(**fault)


def rollout_violations(game, act):
    collector = Collector(EnvRuntime(game), RolloutConfig(envs=8, length=6))

    @jax.jit
    def found(key):
        games = collector.start(act, jnp.zeros(0, int), key)
        return collector.violations(collector.collect(games, act, None, key)[1])

    return found(jax.random.key(0))


def test_a_rollout_finds_an_empty_mask():
    def act(role, memory, obs, legal):
        return memory, Distribution.uniform(role.action, legal), None

    with pytest.raises(GameError, match="allows nothing"):
        raise_violation(rollout_violations(EmptyMask(2), act), "game")


def test_a_diverged_policy_is_not_blamed_on_the_game():
    def act(role, memory, obs, legal):
        outputs = jnp.full((len(legal), 6), jnp.nan)
        return memory, Distribution.masked(role.action, outputs, jnp.zeros(1), legal), None

    found = rollout_violations(Strict(), act)
    assert found
    assert not any(found.values())


def match(game, watch=None):
    arena = Arena(EnvRuntime(game), jax.devices()[:1], num_envs=4)
    return arena.play([Match(RANDOM, RANDOM, 4, (0,))], watch)[0]


@pytest.mark.parametrize("watch", [None, list])
def test_a_match_with_nan_rewards_is_not_scored(watch):
    with pytest.raises(GameError, match="TurnsNaN gave seat 0 a reward that is NaN"):
        match(TurnsNaN(after=2), watch)


def test_a_game_that_is_over_may_allow_nothing():
    assert match(EmptyMask(4)).returns.tolist() == [4] * 4


def test_a_live_game_stops_at_a_violation():
    game = LiveGame(EnvRuntime(EmptyMask(2)), RANDOM, None, 0, 10)
    game.step()
    with pytest.raises(GameError, match="allows nothing"):
        game.step()
