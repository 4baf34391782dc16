import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.agents.policy import Actor
from sparring.core.spaces import ActionSpace
from sparring.learners import sac
from sparring.learners.contract import Setup
from sparring.learners.replay.batches import PolicyInput, ReplayBatch
from sparring.learners.replay.gaussian import infer_noise, kl_divergence, reparameterise
from sparring.nets.config import NetworkConfig
from sparring.nets.distributions import Distribution
from tests import probes
from tests.learners.replay_probes import Slide, Trained


def gaussian(mean, log_std, rows=1):
    outputs = jnp.tile(jnp.array([[mean, log_std]]), (rows, 1))
    space = ActionSpace(bounds=((-1, 1),))
    return Distribution.masked(space, outputs, None, jnp.zeros((rows, 0), bool))


def test_a_squashed_draws_entropy_is_that_of_its_histogram():
    noise = np.random.default_rng(0).normal(size=(100_000, 1))
    action, entropy = jax.jit(lambda: reparameterise(gaussian(0.5, -0.7, len(noise)), noise))()
    density, edges = np.histogram(action, 100, density=True)
    density = density[density > 0]
    assert entropy.mean() == pytest.approx(
        -np.sum(density * np.log(density)) * np.diff(edges)[0], abs=0.01
    )


def test_noise_is_recovered_from_its_action_and_the_divergence_is_the_textbooks():
    old, new = gaussian(0.5, 0.0), gaussian(1.5, np.log(2))
    assert infer_noise(old, reparameterise(old, jnp.array([[0.3]]))[0]).item() == pytest.approx(
        0.3, 1e-4
    )
    assert kl_divergence(old, new).item() == pytest.approx(np.log(2) + 2 / 8 - 0.5)


def test_a_target_is_the_lower_critics_mean_over_legal_moves_plus_their_entropy():
    spec, network, key = probes.RepeatedTurns.spec, NetworkConfig(hidden=(4,)), jax.random.key(0)
    setup = Setup(sac.SACConfig(), network, spec, spec.roles[0], 1, 1)
    shapes = jax.eval_shape(
        lambda: sac.Networks.create(Actor(setup.role, network, key), setup, key)
    )
    networks = eqx.tree_at(
        lambda own: [critic.head.bias for critic in own.critics],
        jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes),
        [jnp.array([1.0, 100, 2, 4]), jnp.array([0.0, -100, 5, 7])],
    )
    at = PolicyInput({"obs": jnp.zeros((1, 7))}, jnp.array([[False, True, True]]), None)
    target = jax.jit(sac.targets)(
        networks, networks, ReplayBatch(at, None, 1, 0.5, at, 1), jnp.zeros((1, 0))
    )
    assert target.item() == pytest.approx(1 + 0.5 * (4 + np.log(2)))


@pytest.mark.slow
def test_it_learns_masked_branches_and_a_number_together():
    agent = Trained(probes.MixedActions(), "sac").agent
    obs = {"cue": np.array([0, 1, 2, 0]), "target": np.array([[1.0], [3], [1], [3]])}
    legal = np.arange(5) != (obs["cue"][:, None] + 1) % 3
    action = agent.act(obs, legal, greedy=True)[0]
    assert action["discrete"].tolist() == [[0, 1], [1, 1], [2, 1], [0, 1]]
    np.testing.assert_allclose(action["continuous"], obs["target"], atol=0.3)


@pytest.mark.slow
@pytest.mark.parametrize("target", [-1.5, 0.0])
def test_the_temperature_brings_the_entropy_to_its_target(target):
    trained = Trained(Slide(), "sac", discount=0.5, continuous_entropy=target, updates=100)
    trained.hyper["progress"] = 1.0
    metrics = trained.train(trained.whole, 5)[1].metrics["player"]
    assert metrics["entropy"] == pytest.approx(target, abs=0.15)
