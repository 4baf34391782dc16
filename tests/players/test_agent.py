import jax
import numpy as np
import pytest

from sparring.agents.weights import PolicySpec, from_arrays
from sparring.core.errors import UsageError
from sparring.nets.config import NetworkConfig
from sparring.players.agent import Agent
from tests.probes import MixedActions, RepeatedTurns, UnequalRoles

RNG = np.random.default_rng(0)


def random_weights(game):
    policy_spec = PolicySpec(spec=game.spec, network=NetworkConfig(hidden=(8,)))
    zeros = policy_spec.zeros()
    return policy_spec, {name: RNG.random(zeros[name].shape, np.float32) for name in zeros}


POLICY_SPEC, WEIGHTS = random_weights(RepeatedTurns)


def test_probs_of_a_row_do_not_depend_on_other_rows_and_equal_the_policys():
    agent, row = Agent(POLICY_SPEC, WEIGHTS), RNG.normal(size=(1, 7))
    before, memory = agent.probs(row)
    among_others, _ = agent.probs(np.concatenate([row, 100 * RNG.normal(size=(1000, 7))]))
    assert memory is None
    np.testing.assert_array_equal(agent.probs(row)[0], before)
    np.testing.assert_allclose(among_others[:1], before, atol=1e-6)
    policy = jax.device_put(from_arrays(POLICY_SPEC.template, WEIGHTS))["player"]
    _, distribution = policy(np.zeros((1, 0)), {"obs": row}, np.ones((1, 3), bool))
    np.testing.assert_allclose(before, np.exp(distribution.log_probs[0]), atol=1e-6)


def test_actions_are_legal_repeat_with_a_seed_and_are_the_likeliest_when_greedy():
    agent, obs = Agent(POLICY_SPEC, WEIGHTS), RNG.normal(size=(200, 7))
    legal = np.tile([1, 0, 1], (200, 1))
    actions, _ = agent.act(obs, legal, seed=1, temperature=50)
    assert set(actions) == {0, 2}
    assert (actions == agent.act(obs, legal, seed=1, temperature=50)[0]).all()
    assert (actions != agent.act(obs, legal, temperature=50)[0]).any()
    assert (agent.act(obs, legal, greedy=True)[0] == agent.probs(obs, legal)[0].argmax(1)).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"obs": np.zeros(7)}, "batch axis"),
        ({"obs": np.zeros((1, 6))}, r"not \(1, 6\)\.$"),
        ({"obs": np.full((1, 7), np.nan)}, "finite"),
        ({"obs": {"board": np.zeros((1, 7))}}, "must hold"),
        ({"obs": np.zeros((1, 7)), "legal": np.ones((1, 4))}, r"shape \(1, 3\)"),
        ({"obs": np.zeros((2, 7)), "legal": [[1, 0, 0], [0, 0, 0]]}, "Row 1"),
        ({"obs": np.zeros((1, 7)), "temperature": -1}, "temperature"),
        ({"obs": np.zeros((1, 7)), "seat": 3}, "no seat 3"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        Agent(POLICY_SPEC, WEIGHTS).act(**arguments)


def test_where_seats_differ_a_role_or_a_seat_is_needed():
    saved = random_weights(UnequalRoles)
    with pytest.raises(UsageError, match="role="):
        Agent(*saved).probs(np.zeros((1, 3)))
    by_seat, _ = Agent(*saved).probs(np.ones((1, 3)), seat=1)
    np.testing.assert_array_equal(by_seat, Agent(*saved, role="right").probs(np.ones((1, 3)))[0])


def test_mixed_actions_come_by_part_and_within_bounds():
    obs = {"cue": np.zeros(50, int), "target": np.ones((50, 1))}
    action, _ = Agent(*random_weights(MixedActions)).act(obs)
    assert action["discrete"].shape == (50, 2)
    assert 0 <= action["continuous"].min() <= action["continuous"].max() <= 4
