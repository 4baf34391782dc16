import jax.numpy as jnp
import numpy as np
import optax
import pytest

from sparring.learners.optimisers import apply_gradients, orthogonalise


@pytest.mark.parametrize("shape", [(96, 24), (24, 96)])
def test_orthogonalising_through_the_gram_matrix_equals_the_plain_iteration(shape):
    matrix = np.random.default_rng(0).normal(size=shape) * np.logspace(0, -1.5, shape[1])
    plain = matrix / np.linalg.norm(matrix)
    for _ in range(5):
        gram = plain @ plain.T
        plain = 3.4445 * plain + (-4.7750 * gram + 2.0315 * gram @ gram) @ plain
    got = orthogonalise(jnp.asarray(matrix))
    np.testing.assert_allclose(got, plain, atol=2e-3)
    singular = np.linalg.svd(got, compute_uv=False)
    assert singular.min() > 0.6 and singular.max() < 1.25


def test_a_zero_gradient_stays_zero():
    assert not orthogonalise(jnp.zeros((20, 16))).any()


def test_a_step_goes_against_the_gradient_cut_to_the_greatest_norm():
    moved, _ = apply_gradients(
        optax.identity(), jnp.zeros(2), (), jnp.array([30.0, 40.0]), 0.1, 5.0
    )
    np.testing.assert_allclose(moved, [-0.3, -0.4], rtol=1e-6)
