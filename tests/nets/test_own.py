import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring import UsageError
from sparring.agents.normaliser import Normaliser
from sparring.core.spaces import ObservationField
from sparring.learners.optimisers import _labels
from sparring.nets.config import NetworkConfig
from sparring.nets.trunk import build_trunk

FIELDS = (
    ObservationField(name="obs.board", shape=(2, 4, 5), dtype="bool", channels_first=True),
    ObservationField(name="obs.cards", shape=(3,), dtype="int32", categories=7),
)


class Mixed(eqx.Module):
    """Holds a new function each time it is built, and a table of integers."""

    board: eqx.nn.Sequential
    mlp: eqx.nn.MLP
    order: jax.Array

    def __init__(self, shapes, key, width=16):
        assert shapes == {"board": (2, 4, 5), "cards": (3, 7)}
        convolution = eqx.nn.Conv2d(2, 16, 3, key=key)
        flatten = eqx.nn.Lambda(lambda x: jnp.tanh(x).ravel())
        self.board = eqx.nn.Sequential([convolution, eqx.nn.LayerNorm((16, 2, 3)), flatten])
        self.mlp = eqx.nn.MLP(96 + 21, width, 16, 1, key=key)
        self.order = jnp.array([2, 0, 1])

    def __call__(self, obs):
        cards = obs["cards"][self.order].ravel()
        return self.mlp(jnp.concatenate([self.board(obs["board"]), cards]))


class Unflattened(eqx.Module):
    def __init__(self, shapes, key):
        pass

    def __call__(self, obs):
        return obs["cards"]


class WrongKey(Unflattened):
    def __call__(self, obs):
        return obs["obs"]


class NoModule:
    def __init__(self, shapes, key):
        pass


def build(name, key, **kwargs):
    config = NetworkConfig(kind=f"{__name__}:{name}", kwargs=kwargs, memory="gru")
    return build_trunk(FIELDS, config, key, key)


def shapes_of(name, **kwargs):
    return jax.eval_shape(lambda: build(name, jax.random.key(0), **kwargs))


def test_a_trunk_computes_what_the_module_does_on_the_games_own_layout():
    rng = np.random.default_rng(0)
    board, cards = rng.random((3, 2, 4, 5)) < 0.5, rng.integers(7, size=(3, 3))

    @jax.jit
    def both(key):
        trunk, _ = build("Mixed", key)
        module = Mixed({"board": (2, 4, 5), "cards": (3, 7)}, key)
        inputs = Normaliser.empty(FIELDS)({"obs.board": board, "obs.cards": cards})
        plain = {"board": board.astype("f4"), "cards": jax.nn.one_hot(cards, 7)}
        return trunk(inputs), jax.vmap(module)(plain)

    np.testing.assert_allclose(*both(jax.random.key(5)), atol=1e-5)


def test_a_trunk_holds_only_floats_and_has_the_same_structure_each_time():
    (trunk, cell), again = shapes_of("Mixed", width=9), shapes_of("Mixed", width=9)
    assert {leaf.dtype for leaf in jax.tree.leaves(trunk)} == {np.dtype("f4")}
    assert jax.tree.structure((trunk, cell)) == jax.tree.structure(again)
    assert trunk.width == cell.size == 9


def test_muon_takes_the_layers_weights_and_leaves_norms_and_biases_to_adam():
    labels = _labels({"trunk": shapes_of("Mixed")[0]})["trunk"]
    weights = ("board.layers.0.weight", "mlp.layers.0.weight", "mlp.layers.1.weight")
    assert labels.matrices == dict.fromkeys(weights, "muon")
    assert set(labels.others.values()) == {"adam"} and "board.layers.1.weight" in labels.others


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        ("Mixed", {"depth": 1}, r"Mixed\(shapes, key, .*'cards': \(3, 7\).*TypeError.*'depth'"),
        ("Unflattened", {}, r"Unflattened.__call__.*returned float32\[3, 7\].*one vector"),
        ("WrongKey", {}, r"WrongKey.__call__.*'board': \(2, 4, 5\).*KeyError.*test_own.py, line"),
        ("NoModule", {}, "NoModule must be a subclass of equinox.Module"),
        ("Absent", {}, "has no function or class named Absent"),
    ],
)
def test_a_broken_network_is_refused_with_its_method_and_shapes(name, kwargs, message):
    with pytest.raises(UsageError, match=message):
        shapes_of(name, **kwargs)
