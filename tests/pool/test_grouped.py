import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.agents.backend import AS_GPU
from sparring.pool.grouped import apply_by_slot


@pytest.mark.parametrize("as_gpu", ["0", "1"])
@pytest.mark.parametrize(("rows", "capacity"), [(1, 1), (3, 8), (100, 5)])
def test_each_row_gets_its_own_slots_result_whatever_the_assignment(
    rows, capacity, as_gpu, monkeypatch
):
    monkeypatch.setenv(AS_GPU, as_gpu)
    rng = np.random.default_rng(0)
    weights, inputs = rng.normal(size=(capacity, 4, 2)), rng.normal(size=(rows, 4))
    apply = jax.jit(
        lambda slots: apply_by_slot(lambda w, x: x @ w, *map(jnp.asarray, (weights, slots, inputs)))
    )
    skewed = [np.full(rows, -1), np.full(rows, capacity - 1), np.arange(rows) % capacity]
    for slots in [*skewed, *rng.integers(-1, capacity, size=(20, rows))]:
        expected = np.einsum("ri,rio->ro", inputs, weights[slots]) * (slots >= 0)[:, None]
        np.testing.assert_allclose(apply(slots), expected, atol=1e-5)
