import jax.numpy as jnp
import numpy as np
import pytest

from sparring.export.layouts import Layout, Port
from sparring.export.onnx_file import onnx_bytes
from sparring.export.tracing import trace
from tests.export.exports import onnxruntime

WEIGHT = np.arange(36, dtype=np.float32).reshape(18, 2) / 10


def patches(grid):
    padded = jnp.pad(grid, ((0, 0), (1, 1), (1, 1), (0, 0)))
    return jnp.concatenate([padded[:, r : r + 3, c : c + 4] for r, c in np.ndindex(3, 3)], -1)


LAYERS = {
    "padded convolution": lambda x: patches(x) @ WEIGHT,
    "means of rows and columns": lambda x: x + x.mean(1, keepdims=True) * x.mean(2, keepdims=True),
    "axes that are apart": lambda x: x.max((1, 3)),
    "three periods": lambda x: jnp.where(x[:, :1, :1] > 0, x, WEIGHT[:4]),
    "a plane of ones": lambda x: jnp.concatenate([x, jnp.ones_like(x[..., :1]), -x], -1),
    "scattered": lambda x: jnp.full((1, 9), 2.0).at[:, np.array([7, 0, 3])].set(x[:, :, 0, 0]),
    "gathered": lambda x: x.reshape(1, -1)[:, np.array([5, 5, 23, 0])],
    "constant": lambda x: jnp.ones((1, 2)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_traced_layer_computes_what_jax_does(name):
    rows = np.random.default_rng(0).normal(size=(2, 3, 4, 2)).astype(np.float32)
    expected = np.concatenate([LAYERS[name](row[None]) for row in rows])
    ports = {"x": Port((3, 4, 2), "")}, {"y": Port(expected.shape[1:], "")}
    model = onnx_bytes(Layout(*ports, lambda given: {"y": LAYERS[name](given["x"])}), {})
    (found,) = onnxruntime.InferenceSession(model).run(None, {"x": rows})
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_padding_slicing_and_joining_cost_one_take_of_whole_cells():
    program = trace(lambda given: {"y": patches(given["x"]) @ WEIGHT}, {"x": (3, 4, 2)})
    steps = [(step.op, step.dims) for step in program.steps]
    assert steps == [("take", (12 * 9, 2)), ("dense", (12, 18, 2)), ("copy", ())]


def test_an_operation_without_a_rule_is_named():
    with pytest.raises(NotImplementedError, match="sin"):
        trace(lambda given: {"y": jnp.sin(given["x"])}, {"x": (3,)})
