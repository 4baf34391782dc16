"""What reaches the replay from scripted games, whose observation is the step."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.agents.normaliser import Normaliser
from sparring.learners.replay.batches import Scaling, make_batch
from sparring.learners.replay.ring import Ring
from sparring.learners.replay.transitions import Replay, row_shapes, transitions
from sparring.nets.distributions import Distribution
from sparring.rollout.collector import Collector
from sparring.rollout.config import RolloutConfig
from sparring.rollout.runtime import EnvRuntime
from tests.probes import Scripted

# Seat 0 gets +1 during each of seat 1's two moves; then +1 and -1 end the game.
SCRIPT = [(0, [0, 0]), (1, [1, 0]), (1, [1, 0]), (0, [1, -1])]


def replayed(game, length, rollouts, memory=0):
    role = game.spec.roles[0]
    collector = Collector(EnvRuntime(game), RolloutConfig(envs=1, length=length), memory)

    def act(role, memory, obs, legal):
        return memory + 1, Distribution.uniform(role.action, legal), None

    def play(carry, key):
        games, (trajectory,), _ = collector.collect(carry[0], act, None, key)
        played = transitions(trajectory, game.spec, role, memory)
        return (games, carry[1].including(played, played.complete)), None

    @jax.jit
    def ring(key):
        empty = Ring.empty(row_shapes(role, memory), 32)
        replay = Replay(empty, jnp.zeros(game.spec.seats, int), 0)
        start = (collector.start(act, jnp.zeros(0, int), key), replay)
        return jax.lax.scan(play, start, jax.random.split(key, rollouts))[0][1].ring

    return ring(jax.random.key(0))


def batches(ring, game, n_step, length=1):
    """From every row, at discount 0.5."""
    view = Scaling(Normaliser.empty(game.spec.roles[0].observation), 1.0, 0.5)
    first = np.arange(ring.size)
    return jax.jit(lambda ring: make_batch(ring, first, first >= 0, view, n_step, length))(ring)


def table(rows):
    """(step, reward, discount, the step ahead or None), sorted."""
    now, ahead = (np.rint(at.inputs["obs"][:, 0]).tolist() for at in (rows.now, rows.ahead))
    columns = zip(now, rows.reward.tolist(), rows.discount.tolist(), ahead, strict=True)
    return sorted((*row[:3], row[3] if row[2] else None) for row in columns)


@pytest.mark.parametrize("length", [1, 3])
def test_a_transition_runs_to_the_seats_next_decision_across_rollouts(length):
    game = Scripted(SCRIPT)
    ring = replayed(game, length, 12 // length)
    one_step = [(0, 2, 0.5, 3), (1, 0, 0.5, 2), (2, -1, 0, None), (3, 1, 0, None)]
    assert table(batches(ring, game, 1)) == sorted(3 * one_step)
    to_the_end = [(0, 2.5, 0, None), (1, -0.5, 0, None), (2, -1, 0, None), (3, 1, 0, None)]
    assert table(batches(ring, game, 3)) == sorted(3 * to_the_end)


def test_a_time_limit_bootstraps_and_drops_a_seat_that_was_waiting():
    game = Scripted(SCRIPT, truncate=True, final_seat=0)
    one_game = [(0, 2.5, 0.25, 4), (1, 0, 0.5, 2), (3, 1, 0.5, 4)]
    assert table(batches(replayed(game, 3, 4), game, 3)) == sorted(3 * one_game)


def test_a_sequence_starts_from_its_stored_memory_and_is_padded_after_its_end():
    game = Scripted([(0, [1])] * 3)
    rows = batches(replayed(game, 3, 1, memory=1), game, n_step=2, length=2)
    assert rows.weight.tolist() == [1, 1, 1, 1, 1, 0]
    assert rows.reward.tolist() == [1.5, 1.5, 1, 1.5, 1, 0]
    history = rows.now.history
    assert history.memory[:, 0].tolist() == [0, 1, 2]
    seen = np.rint(history.inputs["obs"][:, 0])
    assert seen[np.asarray(history.place)][:5].tolist() == [0, 1, 2, 1, 2]
    assert seen[rows.ahead.history.place[0]] == 2
