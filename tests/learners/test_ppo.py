"""PPO on probe games whose values and best play are known."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.agents.records import Decisions, Movers
from sparring.agents.weights import PolicySpec, to_arrays
from sparring.config.schema import RunConfig
from sparring.learners.ppo import Sample
from sparring.nets.distributions import Action
from sparring.players.agent import Agent
from sparring.rollout.runtime import EnvRuntime
from sparring.training.device.member import Member, RoundInputs
from tests import probes
from tests.learners.on_policy import Harness


class Trained:
    def __init__(self, game, updates=150, **learner):
        self.config = RunConfig(
            env={"id": "probe"},
            learner={"lr": 0.02, "epochs": 1, "minibatches": 2, **learner},
            network={"hidden": (16,), "activation": "tanh"},
            rollout={"envs": 32, "length": 5},
            league={"sampler": "self"},
        )
        self.member = Member(self.config, EnvRuntime(game))
        self.start = jax.jit(self.member.init)(jax.random.key(0), jnp.zeros(0, int), None)
        self.hyper = self.config.learner.continuous() | {"progress": 0.0}
        inputs = RoundInputs(np.array([0, 1], np.uint32), self.hyper, 1 / updates, None)
        self.state, self.report = jax.jit(self.member.train)(self.start, inputs, updates)
        policy_spec = PolicySpec(spec=game.spec, network=self.config.network)
        self.agent = Agent(policy_spec, to_arrays(self.member.policies(self.state)))


@pytest.mark.slow
def test_values_count_down_to_the_end_of_a_game():
    trained = Trained(probes.ConstantReward(length=3), discount=0.5)
    np.testing.assert_allclose(trained.agent.value(np.eye(4)[:3]), [1.75, 1.5, 1], atol=0.03)


def test_values_look_past_a_time_limit():
    trained = Trained(probes.ConstantReward(truncate=True, reward=100.0), discount=0.5)
    np.testing.assert_allclose(trained.agent.value(np.ones((1, 1))), [200], rtol=0.01)


def test_three_seats_with_repeated_turns_learn_their_best_moves_and_values():
    trained = Trained(probes.RepeatedTurns(), discount=1.0, entropy_weight=0.0)
    steps = np.eye(7)[:6]
    assert (trained.agent.probs(steps)[0][range(6), [0, 1, 2, 0, 1, 2]] > 0.95).all()
    np.testing.assert_allclose(trained.agent.value(steps), [0, -1, 1, 1.5, 0.5, 1], atol=0.1)


@pytest.mark.slow
def test_unequal_seats_learn_a_policy_each():
    agent = Trained(probes.UnequalRoles()).agent
    for seat, cues in enumerate([2, 3]):
        assert (agent.probs(np.eye(cues), seat=seat)[0].diagonal() > 0.9).all()


def test_a_seat_learns_to_die_for_its_team():
    scout_at_the_start = np.array([[1, 1, 0, 0, 0, 0, 0]])
    assert Trained(probes.Sacrifice()).agent.probs(scout_at_the_start)[0][0, 1] > 0.9


def test_dict_observations_with_masked_branches_and_a_continuous_action_are_learnt():
    trained = Trained(probes.MixedActions(), updates=300)
    cue, target = np.arange(6) // 2, 1.0 + 2 * (np.arange(6)[:, None] % 2)
    legal = np.arange(5) != (cue[:, None] + 1) % 3
    action, _ = trained.agent.act({"cue": cue, "target": target}, legal, greedy=True)
    assert action["discrete"].tolist() == [[each, 1] for each in cue]
    np.testing.assert_allclose(action["continuous"], target, atol=0.25)
    assert (
        trained.report.episode_stats.returns / trained.report.episode_stats.games > 1
    )  # never the masked -100


@pytest.fixture(scope="module")
def one_step():
    return Trained(probes.RepeatedTurns(), updates=1, minibatches=1, lr=8e-4)


def test_the_first_minibatch_has_a_probability_ratio_of_one(one_step):
    metrics = one_step.report.metrics["player"]
    assert abs(metrics["kl"]) < 1e-7 and metrics["clip_fraction"] == 0


def test_actor_and_critic_both_step_with_the_learning_rate_that_is_passed_in(one_step):
    before, after = (state.learners["player"] for state in (one_step.start, one_step.state))
    for part in (lambda state: state.policy.actor.head, lambda state: state.critic.head):
        # Adam's first step has the size of the learning rate.
        step = np.abs(part(after).weight - part(before).weight).max()
        np.testing.assert_allclose(step, 8e-4, rtol=1e-2)


def test_the_loss_is_the_clipped_objective(one_step):
    state = jax.tree.map(jnp.zeros_like, one_step.start.learners["player"])  # uniform, and V = 0
    movers = Movers(jnp.zeros(3, int), {"obs": jnp.zeros((3, 7))}, jnp.ones((3, 3), bool))
    old = jnp.log(jnp.array([1 / 6, 1 / 6, 1e-38]))  # ratios of 2, 2, and padding's overflow
    action = Action(jnp.zeros((3, 1), int), jnp.zeros((3, 0)))
    decisions = Decisions(movers, jnp.zeros((3, 0)), action, old, None, None)
    sample = Sample(decisions, jnp.array([1.0, -1.0, 9.0]), jnp.array([[2.0], [0.0], [9.0]]))
    networks, weights = (state.policy.actor, state.critic), jnp.array([0.5, 0.5, 0])
    mean_loss = one_step.member.learners["player"]._mean_loss
    total, _ = mean_loss(state.policy.normaliser, one_step.hyper, networks, sample, weights)
    np.testing.assert_allclose(total, -(1.2 - 2) / 2 + 0.5 * 1 - 0.01 * np.log(3), rtol=1e-5)


@pytest.mark.parametrize("reward", [0.0, 1.0])
def test_only_the_heads_learn_until_returns_differ(reward):
    harness = Harness(probes.ConstantReward(reward=reward), network={"activation": "relu"})
    before = harness.state
    after, _ = jax.jit(harness.learner.update)(
        before, harness.collect(), harness.hyper, jax.random.key(0)
    )
    old, new = (to_arrays((each.policy.actor, each.critic)) for each in (before, after))
    moved = {"trunk" in name for name in old if (old[name] != new[name]).any()}
    assert moved == {False, bool(reward)}
