"""Memory in PPO: training replays exactly what play computed."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from benchmarks.games import Cue
from sparring.agents.records import Decisions, Movers, Trajectory
from sparring.learners.critics import Networks
from sparring.learners.sequences import (
    SequenceLayout,
    fold_trajectory,
    restarts,
    split_sequences,
    unroll,
)
from sparring.rollout.seating import Opponents
from tests import probes
from tests.learners.on_policy import Harness

slow = pytest.mark.slow


def turns(seats, dones):
    seat, done = np.array(seats)[:, None, None], np.array(dones, bool)[:, None]
    decisions = Decisions(Movers(seat, {}, None), None, None, None, None, np.ones_like(seat, bool))
    return Trajectory(decisions, None, np.ones((len(seats), 1, 2), bool), done, done, None, None)


@pytest.mark.parametrize(
    ("seats", "dones", "carried", "span", "expected"),
    [
        ([0, 0, 0, 0], [0, 0, 1, 0], 0, 9, [1, 0, 0, 1]),  # the step after a game's end
        ([0, 0, 1, 0, 1], [0, 0, 0, 0, 0], 0, 3, [1, 0, 1, 1, 1]),  # each seat, in each sequence
        ([0, 1, 1, 1, 0, 0], [0, 0, 0, 0, 0, 0], 2, 9, [1, 1, 1, 0, 1, 0]),  # after carried rows
    ],
)
def test_memory_restarts_with_a_game_a_sequence_and_a_rollout(
    seats, dones, carried, span, expected
):
    assert restarts(turns(seats, dones), carried, span).ravel().tolist() == expected


def test_a_sequence_is_one_environments_steps_in_order():
    steps = np.arange(1, 4)[:, None] + np.array([0, 10])
    assert split_sequences(steps, 2).tolist() == [[1, 2], [11, 12], [3, 0], [13, 0]]


def test_unroll_passes_each_seats_memory_to_its_own_next_move_gradient_and_all():
    seat = jnp.array([0, 1, 1, 0, 0])[:, None, None]
    sequences = SequenceLayout(seat, jnp.array([1, 1, 0, 0, 1], bool)[:, None, None], 2)
    stored, rows = jnp.array([[10.0], [20], [99], [99], [30]]), jnp.arange(1.0, 6)[:, None]

    def sums(rows):
        return unroll(lambda memory, rows: (memory + rows,) * 2, stored, rows, sequences)[:, 0]

    assert sums(rows).tolist() == [11, 22, 25, 15, 35]
    assert jax.grad(lambda rows: sums(rows)[3])(rows).ravel().tolist() == [1, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("memory", "game", "shared", "kind"),
    [
        ("gru", probes.RepeatedTurns, False, "ppo"),
        pytest.param("lstm", probes.Sacrifice, False, "poca", marks=slow),
        pytest.param("s5", probes.RepeatedTurns, True, "ppo", marks=slow),
    ],
)
def test_rows_from_this_rollout_have_a_probability_ratio_of_one(memory, game, shared, kind):
    """With opponents, games that end in mid-sequence, and carried decisions from older weights."""
    harness = Harness(
        game(),
        envs=8,
        length=13,
        learner={"kind": kind, "sequence_length": 8},
        network={"memory": memory, "shared": shared},
        league={"sampler": "fsp", "opponents": 1},
    )
    stacked = jax.tree.map(lambda *each: np.stack(each), harness.perturb(0), harness.perturb(1))
    opponents = Opponents({"player": stacked}, harness.offered)
    harness.perturb(2)
    harness.collect(opponents)
    harness.perturb(3)
    trajectory = harness.collect(opponents)
    played, state = trajectory.decisions, harness.state
    assert played.trainable[:-13].any() and not played.trainable[-13:].all()
    both = Networks(state.policy.actor, state.critic)

    def step(carry, rows, weights, sequences):
        seen = both.encode(state.policy.normaliser(rows.movers.obs))
        actors, critics = unroll(both.step_memory, rows.memory, seen, sequences)
        log_prob = both.actor.distribution(actors, rows.movers.legal).log_prob(rows.action)
        extras = harness.learner._credit.extras(state.critic.head, state.returns, critics)
        error = jnp.abs(log_prob - rows.log_prob) + jnp.abs(extras - rows.extras).max(-1)
        return carry + jnp.stack([error @ (weights > 0), (weights > 0).sum(), weights.sum()])

    used = played.trainable.at[:-13].set(False)
    arguments = (trajectory, played, used, jax.random.key(0), harness.learner.setup, 8)
    error, count, weight = jax.jit(lambda: fold_trajectory(step, jnp.zeros(3), *arguments))()
    assert count == used.sum() and error / count < 1e-5
    np.testing.assert_allclose(weight, 2, rtol=1e-5)  # 1 a minibatch


@slow
def test_an_agent_with_memory_names_an_earlier_cue():
    harness = Harness(Cue(delay=3), envs=64, length=10, network={"memory": "lstm", "hidden": (16,)})
    harness.train(200)
    agent, state, blank = harness.agent, None, np.zeros((4, 9), bool)
    for obs in (np.eye(4, 9, dtype=bool), blank, blank, blank | (np.arange(9) == 8)):
        probs, state = agent.probs(obs, memory=state)
    assert probs.diagonal().mean() > 0.9
