"""MBPO and SVG."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.agents.normaliser import Moments, Normaliser
from sparring.agents.policy import Actor
from sparring.core.spaces import ActionSpace
from sparring.learners import mbpo, svg
from sparring.learners.replay.batches import Scaling
from sparring.learners.replay.dynamics import ModelScaler, Prediction
from sparring.learners.replay.learner import TrainState
from sparring.learners.replay.model_based import Ensemble
from sparring.learners.replay.transitions import Transition
from sparring.nets.config import NetworkConfig
from sparring.nets.distributions import Action
from tests.learners.replay_probes import Slide, Trained

# s' = A s + B u + noise, with u = GAIN s + noise, reward -(s² + u²), and value -CLOSING s².
A, B, GAIN, DISCOUNT, CLOSING = 0.9, 0.5, -0.4, 0.8, 2.0


def analytic(states, actions):
    """The return, and its derivative by GAIN, from ds' = A ds + B du and du = s + GAIN ds."""
    earned = slope = ds = 0
    for time, (s, u) in enumerate(zip(states[:-1], actions, strict=True)):
        du = s + GAIN * ds
        earned -= DISCOUNT**time * (s**2 + u**2)
        slope -= DISCOUNT**time * 2 * (s * ds + u * du)
        ds = A * ds + B * du
    closing = DISCOUNT ** len(actions) * CLOSING
    return earned - closing * states[-1] ** 2, slope - closing * 2 * states[-1] * ds


def linear_model(inputs):
    s, u = inputs.T
    mean = jnp.stack([(A - 1) * s + B * u, -(s**2) - u**2], -1)
    return Prediction(mean, jnp.full_like(mean, -1), -jnp.ones_like(s))


@pytest.mark.parametrize(("steps", "horizon"), [(1, 1), (5, 5), (3, 5)])
def test_on_a_linear_system_svgs_gradient_is_the_analytic_one(steps, horizon):
    random = np.random.default_rng(0)
    states, actions = [1.5], []
    for _ in range(horizon):
        actions.append(GAIN * states[-1] + 0.3 * random.normal())
        states.append(A * states[-1] + B * actions[-1] + 0.3 * random.normal())
    s, u = (np.array(each, np.float32)[:, None, None] for each in (states, actions))
    none = np.zeros((horizon, 1, 0))
    rows = Transition(
        {"obs": s[:-1]}, none, none, Action(none, u), -(s[:-1] ** 2 + u**2)[..., 0],
        {"obs": s[1:]}, none, np.zeros((horizon, 1), bool),
    )  # fmt: skip
    role = Slide.role.model_copy(update={"action": ActionSpace(bounds=(None,))})

    def retold(gain):
        # One unit that passes s + 10, where a ReLU is linear.
        actor = eqx.tree_at(
            lambda own: jax.tree.leaves((own.trunk.layers, own.head)),
            Actor(role, NetworkConfig(hidden=(1,)), jax.random.key(0)),
            [jnp.ones((1, 1)), jnp.full(1, 10.0), jnp.full((1, 1), gain), jnp.full(1, -10 * gain)],
        )
        normaliser = Normaliser.empty(role.observation)
        world = svg.WorldModel(
            linear_model,
            ModelScaler(role, normaliser, Moments.empty(2)),
            lambda inputs: -CLOSING * inputs["obs"][:, :1] ** 2,
            Scaling(normaliser, 1.0, DISCOUNT),
        )
        real = np.arange(horizon)[:, None] < steps
        paths = svg.Segments.infer(rows, real, jax.lax.stop_gradient(actor), world)
        return svg.returns(actor, paths, world)[0]

    found = jax.jit(jax.value_and_grad(retold))(GAIN)
    np.testing.assert_allclose(found, analytic(states[: steps + 1], actions[:steps]), rtol=1e-4)


def test_the_kl_weight_follows_the_divergence():
    assert svg.adapt_kl_weight(3.0, np.array([0.001, 0.012, 0.1]), 0.01).tolist() == pytest.approx(
        [2, 3, 4.5]
    )


def test_the_real_share_is_exact_in_the_long_run():
    keys = jax.random.split(jax.random.key(0), 4000)
    assert set(jax.vmap(lambda key: mbpo.real_rows(0.29, 100, key).sum())(keys).tolist()) == {29}
    rows = jax.vmap(lambda key: mbpo.real_rows(0.05, 10, key))(keys)
    assert rows.mean() == pytest.approx(0.05, abs=0.004)


def test_the_horizon_grows_from_one_and_elites_are_the_models_with_least_error():
    hyper = {"progress": np.array([0, 0.25, 0.5, 1]), "horizon_share": 0.5}
    assert mbpo.horizon_at(hyper, 5).tolist() == [1, 3, 5, 5]
    ensemble = Ensemble(TrainState(jnp.arange(4), None, None), None, jnp.array([3, np.nan, 1, 2]))
    assert ensemble.best(2).tolist() == [2, 3]


def assert_slides_to_zero(agent):
    action = agent.act(np.array([[-0.9], [-0.2], [0.2], [0.9]]), greedy=True)[0][:, 0]
    np.testing.assert_allclose(action, [0.5, 0.2, -0.2, -0.5], atol=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("horizon", [1, 4])
def test_svg_learns_a_move_that_only_later_steps_repay(horizon):
    agent = Trained(Slide(), "svg", discount=0.8, horizon=horizon, policy_lr=0.01).agent
    assert_slides_to_zero(agent)
    # From 0.9 it pays for standing there, and then at 0.4.
    np.testing.assert_allclose(agent.value([[0], [0.9]]), [0, -0.81 - 0.8 * 0.16], atol=0.15)


@pytest.mark.slow
def test_mbpo_learns_from_imagined_steps_alone_and_they_obey_the_game():
    trained = Trained(Slide(), "mbpo", discount=0.8, real_share=0.0, imagined_capacity=2000)
    assert_slides_to_zero(trained.agent)
    rows = trained.state.learnt.imagined.slots.rows
    s, following = rows.obs["obs"][:, 0], rows.next_obs["obs"][:, 0]
    assert np.abs(following - s - rows.action.continuous[:, 0] / 2).mean() < 0.03
    assert np.abs(rows.reward + s**2).mean() < 0.03 and not rows.terminated.any()


@pytest.mark.slow
def test_given_functions_replace_the_models_and_a_rollout_that_ends_starts_again():
    functions = {
        "reward_function": "tests.learners.replay_probes:slide_reward",
        "termination_function": "tests.learners.replay_probes:slide_is_over",
    }
    settings = {"rollouts": 64, "horizon": 2, "horizon_share": 0.01, "imagined_capacity": 128}
    ring = Trained(Slide(), "mbpo", updates=3, **settings, **functions).state.learnt.imagined
    rows = ring.read(ring.written - np.arange(128, 0, -1))
    s, following = rows.obs["obs"][:, 0], rows.next_obs["obs"][:, 0]
    np.testing.assert_allclose(rows.reward, -(s**2), rtol=1e-6)
    assert (rows.terminated == (following > 0.5)).all() and 0 < rows.terminated[:64].sum() < 64
    assert (s[64:] == np.where(rows.terminated, s, following)[:64]).all()
