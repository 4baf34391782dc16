import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.agents.policy import Policy
from sparring.learners import dqn
from sparring.learners.contract import Setup
from sparring.learners.replay.batches import PolicyInput, ReplayBatch
from sparring.nets.config import NetworkConfig
from tests import probes
from tests.learners.replay_probes import Recall, Trained


def fresh(game):
    role, network = game.spec.roles[0], NetworkConfig(hidden=(4,))
    learner = dqn.DQN(Setup(dqn.DQNConfig(capacity=4), network, game.spec, role, 1, 1))
    key = jax.random.key(0)
    policy = jax.jit(lambda: Policy.fresh(role, network, key))()
    return learner, policy, jax.jit(learner.init)(policy, key)


@pytest.mark.parametrize(
    ("online", "trailing", "legal", "reward", "discount", "target"),
    [
        ([9, 1], [9, 1], [0, 1], 0, 0.9, 0.9),
        ([0, 1], [9, 2], [1, 1], 0, 0.5, 1),  # chosen by one network, valued by the other
        ([5, 0], [5, 0], [1, 1], 1, 0.9, 5.5),
        ([5, 0], [5, 0], [0, 0], 1, 0, 1),
    ],
)
def test_targets_by_hand(online, trailing, legal, reward, discount, target):
    zeros = jax.tree.map(jnp.zeros_like, fresh(probes.ConstantReward(1))[2].learnt.fitted.networks)
    networks = [
        eqx.tree_at(lambda own: own.actor.head.bias, zeros, jnp.array(values, float))
        for values in (online, trailing)
    ]
    at = PolicyInput({"obs": jnp.zeros((1, 2))}, jnp.array([legal], bool), None)
    rows = ReplayBatch(at, None, reward, discount, at, 1)
    np.testing.assert_allclose(dqn.targets(*networks, rows), [target], rtol=1e-6)


def test_exploration_keeps_to_legal_moves_and_has_the_stated_rate():
    learner, _, state = fresh(probes.RepeatedTurns())
    legal = jnp.array([[0, 0, 1], [1, 0, 0], [1, 1, 0]], bool)
    state = state._replace(learnt=state.learnt._replace(epsilon=0.5))
    play = jax.jit(learner.act)(state, jnp.zeros((3, 0)), {"obs": jnp.eye(7)[:3]}, legal)[1]
    assert play.sample(jax.random.key(0)).discrete[:2, 0].tolist() == [2, 0]
    np.testing.assert_allclose(np.sort(np.exp(play.log_probs[0][2])), [0, 0.25, 0.75], rtol=1e-5)


def test_it_starts_as_the_policy_that_it_is_given():
    learner, policy, state = fresh(probes.RepeatedTurns())
    np.testing.assert_allclose(
        learner.policy(state).actor.head.weight, policy.actor.head.weight, 1e-6
    )


@pytest.fixture(scope="module")
def turns():
    return Trained(probes.RepeatedTurns(), "dqn", discount=1.0, epsilon=0.05, prioritised=True)


def test_three_seats_learn_their_best_moves_and_sampled_play_makes_them(turns):
    assert (turns.agent.probs(np.eye(7)[:6])[0][range(6), [0, 1, 2, 0, 1, 2]] > 0.99).all()
    masses = np.asarray(turns.state.replay.ring.priorities.levels[0])
    assert len(np.unique(masses)) > 10


def test_the_agents_value_is_the_return_of_best_play(turns):
    values = turns.agent.value(np.eye(7)[:6])
    np.testing.assert_allclose(values, [0, -1, 1, 1.5, 0.5, 1], atol=0.25)  # others explore


def test_it_can_start_from_a_snapshots_value(turns):
    value = turns.learner.policy(turns.state).value
    state = turns.learner.with_value(turns.start.learners["player"], value)
    assert eqx.tree_equal(turns.learner.policy(state).value, value, rtol=1e-6)


def test_a_child_takes_the_weights_and_keeps_its_own_replay(turns):
    own = turns.start.learners["player"]
    child = turns.learner.inherit(own, turns.state)
    assert child.replay.ring.size == 0 and turns.state.replay.ring.size > 0
    assert eqx.tree_equal(turns.learner.policy(child), turns.learner.policy(turns.state))


@pytest.mark.slow
def test_values_look_past_a_time_limit_whatever_the_rewards_scale():
    trained = Trained(
        probes.ConstantReward(truncate=True, reward=1e3), "dqn", discount=0.5, n_step=3, epsilon=1.0
    )
    at = PolicyInput(trained.state.normaliser({"obs": jnp.ones((1, 1))}), None, None)
    value, terms = trained.state.learnt.fitted.networks(at)
    unit = trained.state.view(trained.hyper).reward_scale
    np.testing.assert_allclose(unit * (value + terms[0]), [2000, 2000], rtol=0.01)


@pytest.mark.slow
def test_nothing_is_learnt_before_the_warm_up_ends():
    trained = Trained(probes.ConstantReward(), "dqn", updates=3, warm_up=4 * 64)
    first = trained.start.learners["player"].learnt
    assert eqx.tree_equal(trained.state.learnt, first)
    assert not eqx.tree_equal(
        trained.train(trained.whole, 1)[0].learners["player"].learnt.fitted, first.fitted
    )


@pytest.mark.slow
def test_a_nan_is_reported_but_never_stored():
    trained = Trained(probes.TurnsNaN(after=2), "dqn", updates=2)
    assert np.isnan(trained.metrics["replay_rows"])
    assert trained.state.replay.ring.size > 0
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(trained.state))


@pytest.mark.slow
def test_roles_keep_separate_replay():
    trained = Trained(probes.UnequalRoles(), "dqn", updates=20)
    for seat, (name, cues) in enumerate([("left", 2), ("right", 3)]):
        ring = trained.whole.learners[name].replay.ring
        assert ring.size == 20 * 64 and ring.slots.rows.obs["obs"].shape[1] == cues
        assert trained.agent.act(np.eye(cues), seat=seat)[0].tolist() == list(range(cues))


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "memory"), [("dqn", "gru"), ("dqn", "s5"), ("sac", "lstm")])
def test_memory_carries_a_cue_to_the_last_step(kind, memory):
    trained = Trained(Recall(), kind, network={"memory": memory}, sequence_length=4, n_step=2)
    policy = trained.learner.policy(trained.state)
    state = jnp.zeros((2, policy.memory_size))
    for step in range(3):
        obs = np.hstack([np.eye(2) * (step == 0), np.eye(4)[[step, step]]])
        state, play = policy(state, {"obs": obs}, jnp.ones((2, 2), bool))
    assert (np.exp(play.log_probs[0]).diagonal() > 0.8).all()
