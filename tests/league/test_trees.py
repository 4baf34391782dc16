import runpy
from collections import namedtuple
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.league import League

Layer = namedtuple("Layer", "w b")


def test_a_tree_keeps_its_containers_keys_order_and_dtypes(tmp_path):
    tree = {
        "z": [np.arange(6, dtype="u1").reshape(2, 3).T, (np.array(True), None), {}],
        1: np.ones(1, "f2"),
        "1": np.zeros((0, 2)),
        (2, "a"): Layer(np.array(1.5, "f4"), np.float64(2)),
        np.int32(4): {"a.b": np.ones(1), "a": {"b": np.zeros(1)}},
        None: [3, 0.1, float("inf"), "relu", True],
    }
    League(tmp_path).add(tree)
    assert repr(League(tmp_path).get(0)) == repr(tree)


def test_jax_arrays_come_back_as_numpy_and_a_typed_key_is_refused(tmp_path):
    league = League(tmp_path)
    found = league.get(league.add(jnp.asarray(np.ones(2, jnp.bfloat16))))
    assert (type(found), found.dtype, found.tolist()) == (np.ndarray, jnp.bfloat16, [1, 1])
    with pytest.raises(UsageError, match=r"weights\.key"):
        league.add({"key": jax.random.key(0)})


def test_a_state_dict_with_bfloat16_tied_and_transposed_tensors_loads_again(tmp_path):
    torch = pytest.importorskip("torch")

    def model():
        layers = [torch.nn.Linear(3, 3) for _ in range(3)]
        layers[1].weight = layers[0].weight
        layers[2].weight = torch.nn.Parameter(torch.randn(3, 3).T)
        net = torch.nn.Sequential(*layers, torch.nn.BatchNorm1d(3)).to(torch.bfloat16)
        net.register_buffer("scale", torch.tensor(0.5, dtype=torch.bfloat16))
        return net

    state, league = model().state_dict(keep_vars=True), League(tmp_path)
    found = league.get(league.add(state), framework="torch")
    assert (list(found), found._metadata) == (list(state), state._metadata)
    torch.testing.assert_close(found, state, rtol=0, atol=0)
    model().load_state_dict(found)
    found["scale"].zero_()
    assert league.get(0)["scale"] == 0.5
    league.record(torch.tensor([0]), torch.ones(1, dtype=torch.bfloat16, requires_grad=True))
    with pytest.raises(UsageError, match="state_dict"):
        league.add(model())


def test_the_pytorch_example_runs(capsys):
    pytest.importorskip("torch")
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "league_torch.py"))
    example["main"](rounds=3)
    assert "win rate" in capsys.readouterr().out
