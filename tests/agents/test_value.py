import equinox as eqx
import jax
import numpy as np
import pytest

import sparring
from sparring.agents.normaliser import Moments
from sparring.agents.policy import Policy
from sparring.agents.tempering import tempered
from sparring.agents.weights import PolicySpec, has_value, stack, to_arrays
from sparring.learners.config import PPOConfig
from sparring.learners.contract import Setup
from sparring.learners.ppo import PPO
from sparring.nets.config import NetworkConfig
from sparring.players.agent import Agent
from sparring.runs.agent_names import read_agents
from tests import probes, runs
from tests.agents.made_up import random_weights
from tests.shared_programs import shared_programs  # noqa: F401
from tests.test_stored import STORED

SPEC = probes.RepeatedTurns.spec
SMALL = PolicySpec(spec=SPEC, network=NetworkConfig(hidden=(4,)))
STEPS = np.eye(7, dtype=np.float32)[:4]


@pytest.mark.parametrize(
    ("shared", "memory", "average"),
    [(True, "none", False), (False, "lstm", False), (True, "gru", True)],
)
def test_the_value_is_the_critics_estimate_of_the_games_own_reward(shared, memory, average):
    network, role = NetworkConfig(hidden=(4,), shared=shared, memory=memory), SPEC.roles[0]
    config = PPOConfig(average=average, signals={"curiosity": {}})
    learner, key = PPO(Setup(config, network, SPEC, role, 1, 1)), jax.random.key(0)
    shapes = jax.eval_shape(lambda: learner.init(Policy.fresh(role, network, key), key))
    rng = np.random.default_rng(0)
    state = jax.tree.map(lambda leaf: rng.uniform(-1, 1, leaf.shape).astype(leaf.dtype), shapes)
    returns = Moments(1, np.float32([3, -9]), np.float32([20, 5]))
    state = state._replace(returns=returns)
    weights = to_arrays({"player": learner.policy(state)})
    agent, act = Agent(PolicySpec(spec=SPEC, network=network), weights), jax.jit(learner.act)

    theirs = np.zeros((4, state.policy.memory_size * config.memory_copies(network)), np.float32)
    ours = None
    for obs in (STEPS, STEPS[::-1]):
        theirs, _, values = act(state, theirs, {"obs": obs}, np.ones((4, 3), bool))
        np.testing.assert_allclose(agent.value(obs, memory=ours), values[:, 0], atol=1e-4)
        ours = agent.probs(obs, memory=ours)[1]

    blank = jax.tree.map(np.zeros_like, state)._replace(policy=state.policy, average=state.average)
    restarted = jax.jit(learner.with_value)(blank, learner.policy(state).value)
    assert eqx.tree_equal(jax.device_get(learner.policy(restarted)), learner.policy(state))


def test_a_q_value_is_of_the_best_legal_move_at_any_temperature():
    weights = random_weights(SMALL, value=["head", "per_logit"])
    weights |= {f"player/value/{name}": np.float32(1) for name in ("scale", "per_logit")}
    agent, obs = Agent(SMALL, weights), STEPS[[0, 0, 0]]
    each = agent.value(obs, np.eye(3))
    assert np.ptp(each) > 0.01 and agent.value(obs)[0] == pytest.approx(each.max())
    warm = Agent(SMALL, tempered(SMALL, weights, 4.0))
    np.testing.assert_allclose(warm.value(obs, np.eye(3)), each, atol=1e-5)


def test_opponents_are_stacked_without_their_values():
    both = [random_weights(SMALL, value=["head", "trunk"]), random_weights(SMALL)]
    assert stack(both).keys() == stack(both[::-1]).keys() == both[1].keys()


def test_a_run_stored_without_a_value_gets_one_in_the_way_that_it_is_told(tmp_path):
    old, board = STORED / "run-v1", np.eye(18, dtype=bool)[:4].reshape(4, 3, 3, 2)
    with pytest.raises(sparring.UsageError, match=r"no value.*train GAME --init-from RUN"):
        sparring.load(old).value(board)
    settings = {"init_from": str(old), "league.include": [str(old)], "steps": 3 * runs.ROUND}
    run = runs.train("tic_tac_toe", tmp_path / "run", settings)
    assert np.ptp(sparring.load(run).value(board)) > 0
    again = runs.train("tic_tac_toe", tmp_path / "again", settings | {"init_from": str(run)})
    np.testing.assert_array_equal(*(sparring.load(n).value(board) for n in (run, f"{again}@1")))
    assert {has_value(each.weights) for each in read_agents(f"{run}@all").values()} == {True, False}
