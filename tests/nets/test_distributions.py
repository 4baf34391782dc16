import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

from sparring.core.spaces import ActionSpace
from sparring.nets.distributions import (
    Action,
    Distribution,
    draw_flat,
    random_action,
    within_bounds,
)

THREE = ActionSpace(branches=(3,))
MIXED = ActionSpace(branches=(2, 3), bounds=((0, 4), None))


def test_a_masked_action_gets_nothing_however_large_its_logit():
    def masked(logits):
        return Distribution.masked(THREE, logits, jnp.zeros(0), jnp.array([False, True, True]))

    logits = jnp.array([1e9, 0, 0])
    np.testing.assert_allclose(np.exp(masked(logits).log_probs[0]), [0, 0.5, 0.5])
    entropy, gradient = jax.value_and_grad(lambda logits: masked(logits).entropy())(logits)
    np.testing.assert_allclose(entropy, np.log(2), rtol=1e-6)
    assert np.isfinite(gradient).all()


def test_branches_and_continuous_entries_add_their_log_probabilities_and_entropies():
    outputs = jnp.array([0, np.log(3), 0, 0, 9, 0.5, -1])
    legal = jnp.array([True, True, True, True, False])
    distribution = Distribution.masked(MIXED, outputs, jnp.log(jnp.array([1, 2])), legal)
    gaussian = stats.norm([0.5, -1], [1, 2])
    action = Action(jnp.array([1, 0]), jnp.array([0.0, 3.0]))
    expected = np.log(0.75 * 0.5) + gaussian.logpdf([0, 3]).sum()
    np.testing.assert_allclose(distribution.log_prob(action), expected, rtol=1e-5)
    entropy = stats.entropy([0.25, 0.75]) + np.log(2) + gaussian.entropy().sum()
    np.testing.assert_allclose(distribution.entropy(), entropy, rtol=1e-5)


def test_samples_follow_the_probabilities_sharpened_by_temperature():
    outputs = jnp.tile(jnp.log(jnp.array([1.0, 3.0, 50.0])), (20_000, 1))
    legal = jnp.tile(jnp.array([True, True, False]), (20_000, 1))
    distribution = Distribution.masked(THREE, outputs, jnp.zeros(0), legal)
    for temperature, share in [(1.0, 0.75), (0.5, 0.9), (0.0, 1.0)]:
        drawn = distribution.sample(jax.random.key(0), temperature).discrete[:, 0]
        np.testing.assert_allclose(
            np.bincount(drawn, minlength=3) / 20_000, [1 - share, share, 0], atol=0.01
        )


def test_random_actions_are_legal():
    legal = jnp.array([[False, False, True], [True, False, False]])
    assert random_action(THREE, legal, jax.random.key(0)).discrete.tolist() == [[2], [0]]


def test_bounded_entries_are_scaled_and_clipped_and_unbounded_ones_are_left():
    action = Action(jnp.zeros((2, 2), int), jnp.array([[0.5, 7.0], [-3.0, -7.0]]))
    assert within_bounds(MIXED, action).continuous.tolist() == [[3, 7], [0, -7]]


def test_a_flat_draw_gives_the_numbers_of_a_shaped_one():
    key, shape, among = jax.random.key(0), (2, 3, 5), np.arange(4)
    for sample, options in ((jax.random.normal, {}), (jax.random.choice, {"a": among})):
        shaped = sample(key, shape=shape, **options)
        np.testing.assert_array_equal(draw_flat(sample, key, shape, **options), shaped)
