import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.nets.layers import Convolution, Dense, PaddedConvolution
from sparring.nets.symmetry import Block


@pytest.mark.parametrize(("outputs", "cuts"), [(3, []), (8, []), (3, [1])])
def test_a_dense_layer_has_the_gradients_of_a_plain_product(outputs, cuts):
    layer = Dense(5, outputs, jax.random.key(0))
    rows = jax.random.normal(jax.random.key(1), (4, 5))

    def in_parts(layer, rows):
        return jnp.sin(layer(*jnp.split(rows, cuts, -1))).sum()

    ours = jax.grad(in_parts, (0, 1))(layer, rows)
    plain = jax.grad(lambda layer, rows: jnp.sin(rows @ layer.weight + layer.bias).sum(), (0, 1))
    for got, expected in zip(*map(jax.tree.leaves, (ours, plain(layer, rows))), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-5)


@pytest.mark.parametrize(("kernel", "stride"), [(4, 1), (3, 2), (9, 1)])
def test_a_convolution_equals_xlas(kernel, stride):
    layer = Convolution(Block(6, 7, 2), 5, kernel, stride, jax.random.key(0))
    grids = jax.random.normal(jax.random.key(1), (3, 6, 7, 2))
    filters = layer.filters.weight.reshape(*layer.window, 2, 5)
    expected = jax.lax.conv_general_dilated(
        grids, filters, (stride, stride), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    assert expected.shape[1:] == layer.output_grid
    outputs = layer(grids.reshape(3, -1), jnp.tanh)
    np.testing.assert_allclose(outputs, jnp.tanh(expected).reshape(3, -1), atol=1e-5)


def test_a_padded_convolution_equals_xlas():
    layer = PaddedConvolution(Block(1, 1, 2), Block.hidden(5), (), jax.random.key(0), gain=1.0)
    boards = jax.random.normal(jax.random.key(1), (3, 6, 7, 2))
    filters = layer.filters.weight.reshape(3, 3, 2, 5)
    expected = jax.lax.conv_general_dilated(
        boards, filters, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    np.testing.assert_allclose(jax.jit(layer.__call__)(boards), expected, atol=1e-5)
