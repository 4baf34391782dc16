"""Advantages of rollouts that the real collector made, against numbers worked by hand."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.learners.returns import advantages
from sparring.nets.distributions import Distribution
from sparring.rollout.collector import Collector
from sparring.rollout.config import RolloutConfig
from sparring.rollout.runtime import EnvRuntime
from tests.probes import Sacrifice, Scripted


def uniform(role, memory, obs, legal):
    return memory, Distribution.uniform(role.action, legal), None


def rollouts(game, length, count=1, envs=1):
    collector = Collector(EnvRuntime(game), RolloutConfig(envs=envs, length=length))
    games = collector.start(uniform, jnp.zeros(0, int), jax.random.key(0))
    collect = jax.jit(lambda games, key: collector.collect(games, uniform, None, key))
    for index in range(count):
        games, (trajectory,), _ = collect(games, jax.random.key(index))
        yield trajectory


def targets(trajectory, value=lambda step: 0 * step, discount=1.0, gae_lambda=1.0):
    """(step, seat, target) of each decision that is trained on. `value` goes by the step."""
    movers = trajectory.decisions.movers
    values = value(movers.obs["obs"])
    final = trajectory.final and value(trajectory.final.obs["obs"])
    advantage, known = jax.jit(advantages)(trajectory, values, final, discount, gae_lambda)
    used = np.asarray(known & trajectory.decisions.trainable)
    columns = (movers.obs["obs"][..., 0], movers.seat, (advantage + values)[..., 0])
    return np.column_stack([np.asarray(column)[used] for column in columns])


@pytest.mark.parametrize(("truncate", "target"), [(True, 5.5), (False, 1)])
def test_truncation_bootstraps_from_the_final_observation_and_termination_does_not(
    truncate, target
):
    (trajectory,) = rollouts(Scripted([(0, [1])], truncate), 1)
    got = targets(trajectory, lambda step: 5 * step, discount=0.9)
    np.testing.assert_allclose(got, [[0, 0, target]])


def test_rewards_during_other_seats_moves_count_and_discount_applies_once_a_decision():
    game = Scripted([(0, [0, 0]), (1, [1, 0]), (1, [1, 0]), (0, [1, -1])])
    (trajectory,) = rollouts(game, 4)
    assert targets(trajectory).tolist() == [[0, 0, 3], [1, 1, -1], [2, 1, -1], [3, 0, 1]]
    assert targets(trajectory, discount=0.5)[:, 2].tolist() == [2.5, -0.5, -1, 1]


def test_when_seat_one_moves_first_and_wins_the_losers_last_move_gets_the_loss():
    (trajectory,) = rollouts(Scripted([(1, [0, 0]), (0, [0, 0]), (1, [-1, 1])]), 3)
    assert targets(trajectory).tolist() == [[0, 1, 1], [1, 0, -1], [2, 1, 1]]


def test_lambda_mixes_a_seats_own_later_values():
    (trajectory,) = rollouts(Scripted([(0, [1, 0]), (1, [0, 0]), (0, [2, 0])]), 3)
    # Seat 0: 1 + 0.5 * (0.75 * V(2) + 0.25 * 2), with V(2) = 20.
    got = targets(trajectory, lambda step: 10 * step, discount=0.5, gae_lambda=0.25)
    assert got[0].tolist() == [0, 0, 8.75]


def test_a_waiting_seat_drops_its_open_decision_at_truncation_and_bootstraps_the_one_before():
    rows = [(0, [1, 0]), (1, [0, 2]), (0, [4, 8]), (1, [16, 32])]
    (trajectory,) = rollouts(Scripted(rows, truncate=True, final_seat=0), 4)
    # Seat 0 sees the final observation, V = 400. Seat 1's move at step 3 only lends V = 300.
    expected = [[0, 0, 1 + 20 + 400], [1, 1, 10 + 300], [2, 0, 20 + 400]]
    assert targets(trajectory, lambda step: 100 * step).tolist() == expected


@pytest.mark.parametrize("seed", range(3))
def test_however_a_game_is_cut_into_rollouts_each_decision_is_trained_once_on_all_its_reward(seed):
    rng = np.random.default_rng(seed)
    seats, rewards = rng.integers(3, size=12), rng.integers(-5, 6, size=(12, 3))
    to_go = np.array([rewards[step:, seat].sum() for step, seat in enumerate(seats)], np.float32)
    game = Scripted(list(zip(seats.tolist(), rewards.tolist(), strict=True)))
    length = seed + 1
    # With true values and lambda 0, a target is right only if no reward is lost or counted twice.
    got = np.concatenate(
        [
            targets(part, lambda step: jnp.asarray(to_go)[step.astype(int)], gae_lambda=0.0)
            for part in rollouts(game, length, 24 // length)
        ]
    )
    expected = [[step, seats[step], to_go[step]] for step in range(12)]
    assert sorted(got.tolist()) == sorted(2 * expected)


def test_a_seat_that_dies_gets_its_teams_later_reward():
    (trajectory,) = rollouts(Sacrifice(), 3, envs=32)
    values = jnp.zeros((*trajectory.decisions.trainable.shape, 1))
    advantage, known = advantages(trajectory, values, None, 1.0, 1.0)
    first_step = 1  # after the row that replays open decisions
    died = np.asarray(trajectory.decisions.action.discrete[first_step, :, ::2, 0])
    assert died[:, 0].any() and known[first_step].all()
    np.testing.assert_array_equal(advantage[first_step, :, 0, 0], died[:, 0] - died[:, 1])
    np.testing.assert_array_equal(known[first_step + 1, :, 0], died[:, 0] == 0)
