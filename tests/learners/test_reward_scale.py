"""Every learner takes the same steps, whatever unit the rewards are in."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.config.schema import RunConfig
from sparring.rollout.runtime import EnvRuntime
from sparring.training.device.member import Member, RoundInputs
from tests import probes
from tests.learners.replay_probes import Slide, scaled

REPLAY = {"warm_up": 0, "capacity": 512, "batch": 16, "gradient_steps": 2}


@pytest.mark.parametrize(
    ("kind", "game", "settings"),
    [
        ("ppo", probes.RepeatedTurns, {"epochs": 1, "minibatches": 2}),
        ("dqn", probes.RepeatedTurns, REPLAY),
        # The others are held to it more loosely by test_learning.py.
        pytest.param("poca", probes.Sacrifice, {"epochs": 1}, marks=pytest.mark.slow),
        pytest.param("svg", Slide, REPLAY | {"model_steps": 2}, marks=pytest.mark.slow),
        pytest.param("sac", Slide, REPLAY, marks=pytest.mark.slow),
        pytest.param("mbpo", Slide, REPLAY | {"model_steps": 2}, marks=pytest.mark.slow),
    ],
)
def test_the_scale_of_the_rewards_does_not_matter(kind, game, settings):
    game = scaled(game, 1)
    config = RunConfig(
        env={"id": "probe"},
        learner={"kind": kind, "lr": 0.01, "optimiser": "adam", **settings},
        network={"hidden": (8,), "squashed": kind not in ("ppo", "poca")},
        rollout={"envs": 8, "length": 4},
        league={"sampler": "self"},
    )
    member = Member(config, EnvRuntime(game))
    start = jax.jit(member.init)(jax.random.key(0), jnp.zeros(0, int), None)
    hyper = config.learner.continuous() | {"progress": 0.0}

    @jax.jit
    def change(factor):
        game.factor = factor
        end, _ = member.train(start, RoundInputs(np.array([0, 1], np.uint32), hyper, 0.1, None), 6)
        before, after = (member.policies(each)["player"].actor.head.weight for each in (start, end))
        return after - before

    usual = change(1.0)
    assert np.abs(usual).max() > 0.01
    for factor in (1e-3, 1e-6, 1e-20, 1e20):
        np.testing.assert_allclose(change(factor), usual, atol=0.01 * np.abs(usual).max())
