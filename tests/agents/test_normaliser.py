import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.agents.normaliser import CLIP, LARGEST, Moments, Normaliser
from sparring.core.spaces import ObservationField


def test_moments_far_from_zero_keep_their_small_spread():
    rows = (1800 + 0.01 * np.random.default_rng(0).normal(size=(300, 2))).astype(np.float32)
    moments = Moments.empty(2)
    for part in np.split(rows, 3):
        moments = moments.including(part, jnp.ones(100, bool))
    np.testing.assert_allclose(moments.mean, rows.mean(0, dtype=float), atol=1e-3)
    np.testing.assert_allclose(moments.deviation, rows.std(0, dtype=float), rtol=0.01)


def test_unused_rows_change_nothing():
    rows = jnp.array([[1.0], [3.0], [1e9]])
    moments = Moments.empty(1).including(rows, jnp.array([True, True, False]))
    moments = moments.including(rows, jnp.zeros(3, bool))
    assert (moments.count, moments.mean[0], moments.deviation[0]) == (2, 2, 1)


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


@jax.jit
def standardised_in_parts(rows):
    """Two updates, each shared by two devices."""
    normaliser = Normaliser.empty((ObservationField(shape=rows.shape[1:]),))
    for part in rows.reshape(2, 2, -1, rows.shape[1]):

        def include(own, before=normaliser):
            return before.including({"obs": own}, jnp.ones(len(own), bool), ("devices",))

        both = jax.vmap(include, axis_name="devices")(part)
        normaliser = jax.tree.map(lambda leaf: leaf[0], both)
    return normaliser({"obs": rows})["obs"]


@pytest.mark.parametrize("size", [1e-30, 1e-20, 1e-6, 1, 1e20, LARGEST])
def test_numbers_of_any_size_reach_the_network_standardised(size):
    rng = np.random.default_rng(0)
    columns = [rng.uniform(-1, 1, 40), rng.uniform(0.9, 1, 40), np.where(np.arange(40) < 4, 1, -1)]
    rows = np.column_stack(columns)
    found = standardised_in_parts((rows * size).astype(np.float32))
    np.testing.assert_allclose(found, (rows - rows.mean(0)) / rows.std(0), atol=1e-4)


def test_a_constant_of_any_size_is_exactly_zero():
    rows = np.full((40, 3), [0.1, 1e-25, -LARGEST], np.float32)
    assert not standardised_in_parts(rows).any()
