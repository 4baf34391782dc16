import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.learners.minibatches import fold_minibatches, shuffled_first
from tests import probes
from tests.learners.on_policy import Harness


@pytest.mark.parametrize("rows", [1, 65, 600_000])
def test_a_shuffle_is_a_permutation_with_the_used_rows_first(rows):
    used = np.random.default_rng(0).random(rows) < 0.7
    order = np.asarray(shuffled_first(jnp.asarray(used), jax.random.key(0)))
    np.testing.assert_array_equal(np.sort(order), np.arange(rows))
    assert used[order[: used.sum()]].all()


def test_every_row_comes_first_equally_often():
    keys = jax.random.split(jax.random.key(0), 8000)
    first = jax.vmap(lambda key: shuffled_first(jnp.ones(4, bool), key)[0])(keys)
    np.testing.assert_allclose(np.bincount(first) / 8000, 0.25, atol=0.02)


@jax.jit
def visits(used):
    def step(carry, rows, weights):
        return carry[0].at[rows].add(weights), carry[1] + 1

    start, rows, key = (jnp.zeros(256), 0), jnp.arange(256), jax.random.key(0)
    return fold_minibatches(step, start, rows, used, key, epochs=2, max_batches=4, size=64)


@pytest.mark.parametrize(("count", "batches"), [(0, 0), (1, 1), (64, 1), (65, 2), (256, 4)])
def test_used_rows_weigh_equally_in_as_few_minibatches_as_hold_them(count, batches):
    used = np.random.default_rng(0).permutation(256) < count
    weights, steps = visits(used)
    assert steps == 2 * batches
    np.testing.assert_allclose(weights, used * 2 * batches / max(count, 1), rtol=1e-6)


def test_one_row_more_than_a_minibatch_or_one_row_in_all_gives_a_finite_loss():
    harness = Harness(probes.ConstantReward(length=1), envs=16, length=8)  # two minibatches of 64
    trajectory, update = harness.collect(), jax.jit(harness.learner.update)
    trainable = np.asarray(trajectory.decisions.trainable)
    for count, steps in [(64, 1), (65, 2), (1, 1)]:
        first = trainable & (trainable.cumsum().reshape(trainable.shape) <= count)
        rows = trajectory._replace(decisions=trajectory.decisions._replace(trainable=first))
        state, metrics = update(harness.state, rows, harness.hyper, jax.random.key(0))
        assert state.optimiser.count == steps
        assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((state, metrics)))
