"""The engines' layouts in ONNX Runtime, fed and read as the engines' own code does it."""

import numpy as np
import pytest

from sparring.core.errors import SparringWarning, UsageError
from sparring.core.spaces import SEAT, ActionSpace, ObservationField
from tests.agents.made_up import random_weights
from tests.export.exports import CASES, MIXED, VECTOR, draw_inputs, exported, made_up, weights_of

SEATED = (*VECTOR, ObservationField(name=SEAT, shape=(), dtype="int32", categories=2))
BOTH = made_up(SEATED, ActionSpace(branches=(3, 4), bounds=((-2, 5),)))
DRAWS = 4000


def results(session, feeds):
    assert {port.name for port in session.get_inputs()} == set(feeds)
    names = [port.name for port in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))


def shares(choices, sizes):
    counts = [np.bincount(each, minlength=size) for each, size in zip(choices, sizes, strict=True)]
    return np.concatenate(counts) / DRAWS


@pytest.fixture(scope="module")
def one_position():
    """Many copies of it, and Sparring's own outputs there, which are sampled for `action`."""
    weights, rng = random_weights(BOTH), np.random.default_rng(0)
    obs = np.repeat(rng.normal(0, 0.3, (1, 5)).astype(np.float32), DRAWS, 0)
    feeds = {"obs": obs, "legal": np.ones((DRAWS, 7), bool), "seat": np.full(DRAWS, 1)}
    feeds["noise"] = rng.normal(size=(DRAWS, 1)).astype(np.float32)
    feeds["noise"][0] = 0
    ours = results(exported(BOTH, weights, is_level=True), feeds)
    return weights, obs, ours["probs"][0], (ours["action"][:, 0] - 1.5) / 3.5


def test_unity_gets_its_constants_and_the_agents_greedy_moves_and_memory():
    case = "strided cnn, lstm, mixed"
    policy_spec, weights, rng = CASES[case], weights_of(case), np.random.default_rng(0)
    inputs = draw_inputs(policy_spec.spec.roles[-1], 5, rng)
    memory = rng.normal(size=(5, 36)).astype(np.float32)
    ours = results(
        exported(policy_spec, weights), inputs | {"seat": np.full(5, 2), "memory": memory}
    )
    feeds = {
        "obs_0": inputs["obs.view.near"],
        "obs_1": inputs["obs.map"].transpose(0, 3, 1, 2),
        "obs_2": inputs["obs.cards"],
        "obs_3": inputs["obs.clock"][:, None],
        "obs_4": np.full((5, 1), 2, np.float32),
        "action_masks": inputs["legal"].astype(np.float32),
        "recurrent_in": memory[:, None],
    }
    session = exported(policy_spec, weights, "unity")
    found = results(session, feeds)
    constants = {name: each.tolist() for name, each in found.items() if len(each) == 1}
    assert constants == {
        "version_number": [3],
        "memory_size": [36],
        "discrete_action_output_shape": [[3]],
        "continuous_action_output_shape": [len(MIXED.bounds)],
    }
    integers = {name for name, each in found.items() if each.dtype != np.float32}
    assert integers == {"discrete_actions", "deterministic_discrete_actions"}
    assert (found["deterministic_discrete_actions"] == ours["probs"].argmax(1)[:, None]).all()
    assert np.take_along_axis(inputs["legal"], found["discrete_actions"], 1).all()
    unit = (ours["action"] - [1.5, 0]) / [3.5, 1]
    np.testing.assert_allclose(found["deterministic_continuous_actions"], unit, atol=1e-5)
    np.testing.assert_allclose(found["recurrent_out"], ours["memory_out"][:, None], atol=1e-5)
    # When it loads a model, Unity runs it once on zeros.
    blank = results(session, {name: np.zeros_like(each[:1]) for name, each in feeds.items()})
    assert all(np.isfinite(each).all() for each in blank.values())


def test_unitys_sampled_actions_follow_the_agents_distribution(one_position):
    weights, obs, probs, actions = one_position
    ones = np.ones((DRAWS, 7), np.float32)
    feeds = {"obs_0": obs, "obs_1": ones[:, :1], "action_masks": ones}
    found = results(exported(BOTH, weights, "unity"), feeds)
    assert shares(found["discrete_actions"].T, (3, 4)) == pytest.approx(probs, abs=0.045)
    drawn = found["continuous_actions"]
    assert (drawn.mean(), drawn.std()) == pytest.approx((actions.mean(), actions.std()), abs=0.08)


@pytest.mark.parametrize("is_level", [False, True])
def test_godots_largest_logits_are_the_likeliest_moves_or_a_levels_samples(is_level, one_position):
    weights, obs, probs, actions = one_position
    with pytest.warns(SparringWarning, match="no action mask"):
        session = exported(BOTH, weights, "godot", is_level)
    ones = np.ones(DRAWS, np.float32)
    output, state = session.run(
        ["output", "state_outs"], {"obs": np.column_stack([obs, ones]), "state_ins": ones}
    )
    assert session.get_outputs()[0].shape[1] == 8 and (state == ones).all()
    *logits, action = np.split(output, [3, 7], axis=1)
    assert all((each.max(1) > 0).all() for each in logits)  # its search starts from 0
    if is_level:
        assert shares([x.argmax(1) for x in logits], (3, 4)) == pytest.approx(probs, abs=0.045)
        assert action.std() == pytest.approx(actions.std(), abs=0.08)
    else:
        softmax = [np.exp(each[0]) / np.exp(each[0]).sum() for each in logits]
        np.testing.assert_allclose(np.concatenate(softmax), probs, atol=1e-5)
        np.testing.assert_allclose(action, actions[0], atol=1e-5)


def test_godot_is_refused_an_agent_with_memory():
    with pytest.raises(UsageError, match=r"keeps none between moves.*--csharp"):
        exported(CASES["s5, squashed"], weights_of("s5, squashed"), "godot")
