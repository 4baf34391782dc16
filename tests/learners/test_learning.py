"""SAC, MBPO, SVG and POCA each solve a tiny game, whose rewards are a millionth of the usual."""

import numpy as np
import pytest

from tests import probes
from tests.learners.on_policy import Harness
from tests.learners.replay_probes import Slide, Trained, scaled


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("sac", {"updates": 40}),
        ("mbpo", {"real_share": 0.0, "models": 2, "elites": 2, "rollouts": 64}),
        ("svg", {"horizon": 4, "policy_lr": 0.01}),
    ],
)
def test_it_learns_a_move_that_only_later_steps_repay(kind, settings):
    agent = Trained(scaled(Slide, 1e-6), kind, discount=0.8, **settings).agent
    action = agent.act(np.array([[-0.9], [-0.2], [0.2], [0.9]]), greedy=True)[0][:, 0]
    np.testing.assert_allclose(action, [0.5, 0.2, -0.2, -0.5], atol=0.17)


def test_poca_learns_a_sacrifice_that_pays_after_death():
    harness = Harness(scaled(probes.Sacrifice, 1e-6), 32, 4, learner={"kind": "poca"})
    harness.train(60)
    assert harness.agent.probs(np.array([[1, 1, 0, 0, 0, 0, 0]]))[0][0, 1] > 0.9
