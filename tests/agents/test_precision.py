"""An agent, its old files and its export all compute the same numbers."""

import numpy as np
import pytest

from sparring.agents.normaliser import LARGEST
from sparring.agents.weights import from_arrays, stack
from sparring.players import agent
from tests.agents.made_up import random_weights
from tests.export.exports import CASES, exported

MOMENTS = "player/normaliser/moments/obs"


@pytest.mark.parametrize("size", [1e-25, LARGEST])
def test_numbers_of_any_size_are_played_and_exported_as_those_of_size_one(size):
    policy_spec, legal = CASES["mlp"], np.ones((8, 7), bool)
    obs = np.random.default_rng(0).uniform(-1, 1, (8, 5))

    def in_units(unit):
        moments = {f"{MOMENTS}/mean": -0.8 * unit, f"{MOMENTS}/deviation": 0.5 * unit}
        changed = {name: np.full(5, value, np.float32) for name, value in moments.items()}
        return random_weights(policy_spec) | changed, (obs * unit).astype(np.float32)

    def probs(weights, obs):
        return agent.Agent(policy_spec, weights, "player").probs(obs)[0]

    usual, (weights, sized) = probs(*in_units(1)), in_units(size)
    np.testing.assert_allclose(probs(weights, sized), usual, atol=1e-5)
    (found,) = exported(policy_spec, weights).run(["probs"], {"obs": sized, "legal": legal})
    np.testing.assert_allclose(found, usual, atol=1e-5)


def test_a_stored_variance_keeps_the_floor_that_it_was_trained_with():
    policy_spec = CASES["mlp"]
    new = random_weights(policy_spec)
    old = {name: array for name, array in new.items() if name != f"{MOMENTS}/deviation"}
    old[f"{MOMENTS}/variance"] = np.array([0, 3e-8, 4, 9, 16], np.float32)
    scale = from_arrays(policy_spec.template, old)["player"].normaliser.moments["obs"].scale
    np.testing.assert_allclose(scale, [1e-4, 2e-4, 2, 3, 4], rtol=1e-6)
    both = stack([old, new])
    assert both.keys() == new.keys()
    np.testing.assert_array_equal(
        both[f"{MOMENTS}/deviation"], [scale, new[f"{MOMENTS}/deviation"]]
    )


@pytest.mark.parametrize("method", ["probs", "act"])
def test_an_agent_asks_for_full_precision_in_every_product(method, monkeypatch):
    """A GPU would otherwise round their operands to TF32."""
    function, texts = agent._choose, []

    def spy(*arguments):
        texts.append(function.lower(*arguments).as_text())
        return function(*arguments)

    monkeypatch.setattr(agent, "_choose", spy)
    policy_spec = CASES["mlp"]
    getattr(agent.Agent(policy_spec, random_weights(policy_spec), "player"), method)(
        np.zeros((1, 5))
    )
    products = [line for line in texts[0].splitlines() if "stablehlo.dot_general" in line]
    assert len(products) == 3 and all("[HIGHEST, HIGHEST]" in line for line in products)
