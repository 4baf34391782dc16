import json

import numpy as np
import pytest

from sparring.agents.tempering import tempered
from sparring.agents.weights import from_arrays
from sparring.core.forms import library_actions
from sparring.nets.distributions import Noise, within_bounds
from tests.agents.made_up import random_weights
from tests.export.exports import (
    BOX,
    CASES,
    VECTOR,
    draw_inputs,
    exported,
    made_up,
    weights_of,
    worst_difference,
)


@pytest.mark.parametrize("case", CASES)
def test_onnx_runtime_agrees_with_the_agent_over_steps_and_batch_sizes(case):
    assert worst_difference(CASES[case], (5, 8), weights_of(case)) < 1e-5


def test_the_metadata_explains_every_input_and_output():
    policy_spec = CASES["cnn, gru, branches"]
    session = exported(policy_spec, random_weights(policy_spec))
    meta = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    assert (meta["format_version"], meta["role"], meta["seats"]) == (1, "player", [2, 1])
    for side, ports in (("inputs", session.get_inputs()), ("outputs", session.get_outputs())):
        described = {name: port["shape"] for name, port in meta[side].items() if port["meaning"]}
        assert described == {port.name: port.shape for port in ports}
    assert meta["inputs"]["obs.view.near"]["shape"] == ["batch", 2, 7, 5]
    assert [meta["inputs"]["obs.cards"][end] for end in ("lowest", "highest")] == [-1, 2]
    assert meta["outputs"]["probs"]["branches"] == [
        {"offset": 0, "choices": 3, "start": -1},
        {"offset": 3, "choices": 4, "start": 5},
    ]


@pytest.mark.parametrize("squashed", [False, True])
def test_a_levels_noise_gives_the_agents_sample_at_its_temperature(squashed):
    policy_spec = made_up(VECTOR, BOX, squashed=squashed)
    weights, rng = random_weights(policy_spec), np.random.default_rng(0)
    weights["player/actor/head/weight"] /= 8  # no spread reaches its limit
    inputs = draw_inputs(policy_spec.spec.roles[-1], 3, rng)
    policy = from_arrays(policy_spec.template, weights)["player"]
    _, distribution = policy(np.zeros((3, 0)), inputs, np.zeros((3, 0), bool))
    session = exported(policy_spec, tempered(policy_spec, weights, 3.0), is_level=True)
    noise = rng.normal(size=(3, 4)).astype(np.float32)
    for given, temperature in (({"noise": noise}, 3.0), ({"noise": 0 * noise}, 0.0)):
        drawn = within_bounds(BOX, distribution.choose(Noise((), noise), temperature))
        expected = library_actions(BOX, *map(np.asarray, drawn))
        np.testing.assert_allclose(session.run(["action"], inputs | given)[0], expected, atol=1e-5)


@pytest.mark.parametrize("case", ["strided cnn, lstm, mixed", "s5, squashed"])
def test_a_levels_noise_is_a_required_input_with_a_row_for_each_of_the_batch(case):
    session = exported(CASES[case], random_weights(CASES[case]), is_level=True)
    required = {port.name: port.shape for port in session.get_inputs()}
    assert required["noise"] == ["batch", len(CASES[case].spec.roles[-1].action.bounds)]
    assert (
        required.keys() == json.loads(session.get_modelmeta().custom_metadata_map["inputs"]).keys()
    )
