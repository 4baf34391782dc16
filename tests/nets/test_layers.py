import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.nets.layers import Convolution, Dense


def test_a_dense_layer_has_the_gradients_of_a_plain_product():
    layer, rows = Dense(5, 3, jax.random.key(0)), jax.random.normal(jax.random.key(1), (4, 5))
    ours = jax.grad(lambda layer, rows: jnp.sin(layer(rows)).sum(), (0, 1))(layer, rows)
    plain = jax.grad(lambda layer, rows: jnp.sin(rows @ layer.weight + layer.bias).sum(), (0, 1))
    for got, expected in zip(*map(jax.tree.leaves, (ours, plain(layer, rows))), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-5)


@pytest.mark.parametrize(("kernel", "stride"), [(4, 1), (3, 2), (9, 1)])
def test_a_convolution_equals_xlas(kernel, stride):
    layer = Convolution((6, 7, 2), 5, kernel, stride, jax.random.key(0))
    grids = jax.random.normal(jax.random.key(1), (3, 6, 7, 2))
    filters = layer.filters.weight.reshape(*layer.window, 2, 5)
    expected = jax.lax.conv_general_dilated(
        grids, filters, (stride, stride), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    assert expected.shape[1:] == layer.output_grid
    np.testing.assert_allclose(layer(grids.reshape(3, -1)), expected.reshape(3, -1), atol=1e-5)
