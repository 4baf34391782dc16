import jax.numpy as jnp
import numpy as np

from sparring.agents.normaliser import CLIP, Moments, Normaliser
from sparring.core.spaces import ObservationField


def test_moments_far_from_zero_keep_their_small_variance():
    rows = (1800 + 0.01 * np.random.default_rng(0).normal(size=(300, 2))).astype(np.float32)
    moments = Moments.empty(2)
    for part in np.split(rows, 3):
        moments = moments.including(part, jnp.ones(100, bool))
    np.testing.assert_allclose(moments.mean, rows.mean(0, dtype=float), atol=1e-3)
    np.testing.assert_allclose(moments.variance, rows.var(0, dtype=float), rtol=0.02)


def test_unused_rows_change_nothing():
    rows = jnp.array([[1.0], [3.0], [1e9]])
    moments = Moments.empty(1).including(rows, jnp.array([True, True, False]))
    moments = moments.including(rows, jnp.zeros(3, bool))
    assert (moments.count, moments.mean[0], moments.variance[0]) == (2, 2, 1)


def test_a_change_in_a_constant_is_clipped():
    normaliser = Normaliser.empty((ObservationField(shape=(1,)),))
    normaliser = normaliser.including({"obs": jnp.full((10, 1), 5.0)}, jnp.ones(10, bool))
    assert normaliser({"obs": jnp.array([[5.0], [6.0]])})["obs"].tolist() == [[0], [CLIP]]


def test_booleans_pass_labels_become_one_hot_and_grids_go_by_channel():
    fields = (
        ObservationField(name="flags", shape=(2,), dtype="bool"),
        ObservationField(name="label", shape=(), dtype="int32", categories=3),
        ObservationField(name="grid", shape=(1, 2, 1)),
    )
    obs = {
        "flags": jnp.array([[True, False]]),
        "label": jnp.array([2]),
        "grid": jnp.array([[[[10.0], [30.0]]]]),
    }
    inputs = Normaliser.empty(fields).including(obs, jnp.ones(1, bool))(obs)
    expected = {"flags": [[1, 0]], "label": [[0, 0, 1]], "grid": [[-1, 1]]}
    assert {name: values.tolist() for name, values in inputs.items()} == expected
