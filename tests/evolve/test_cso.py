import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.evolve import CSO

KEYS = jax.random.split(jax.random.key(0), 2000)
SPAN = {"low": 0, "high": 12}


def step_pairs(loser, winner, velocity, names="x"):
    """Member 0 learns from member 1, whose own velocity is 0.25; once for each of many keys."""
    cso = CSO(dict.fromkeys(names, SPAN))
    state = {f"velocity.{name}": jnp.array([velocity / 12, 0.25]) for name in names}
    hyper = {name: jnp.array([loser, winner], float) for name in names}
    step = jax.vmap(lambda key: cso.step(state, hyper, jnp.array([0, 1]), key)[:2])
    return jax.device_get(jax.jit(step)(KEYS))


def test_velocities_start_at_zero():
    state, _ = CSO({"x": SPAN}).init(KEYS[0], 3)
    assert {name: array.tolist() for name, array in state.items()} == {"velocity.x": [0, 0, 0]}


def test_a_loser_moves_by_its_own_velocity_and_towards_the_winner():
    state, hyper = step_pairs(loser=2, winner=6, velocity=3)
    moves = hyper["x"][:, 0] - 2  # 3 r1 + 4 r2
    assert moves.mean() == pytest.approx(3.5, abs=0.1)
    assert moves.var() == pytest.approx((9 + 16) / 12, abs=0.2)
    np.testing.assert_allclose(12 * state["velocity.x"][:, 0], moves, atol=1e-5)
    assert (state["velocity.x"][:, 1] == 0.25).all()


def test_three_settings_that_start_at_zero_leave_it_by_independent_steps():
    _, hyper = step_pairs(loser=0, winner=6, velocity=0, names="abc")
    moves = np.array([values[:, 0] for values in hyper.values()])
    assert (moves > 0).all()
    np.testing.assert_allclose(np.corrcoef(moves), np.eye(3), atol=0.08)


def test_velocity_does_not_build_up_against_a_bound():
    state, hyper = step_pairs(loser=11, winner=12, velocity=4)
    x, velocity = hyper["x"][:, 0], state["velocity.x"][:, 0]
    assert x.max() == 12
    assert (velocity[x == 12] == 0).all()


def test_members_pair_at_random_and_one_of_an_odd_population_sits_out():
    step = jax.vmap(lambda key: CSO({}).step({}, {}, jnp.arange(5), key)[2])
    parents = np.asarray(jax.jit(step)(KEYS))
    assert ((parents != np.arange(5)).sum(1) == 2).all()
    # The worst member sits out, or meets one of four others.
    np.testing.assert_allclose(np.bincount(parents[:, 0]) / len(KEYS), 0.2, atol=0.03)


def test_the_state_of_another_search_is_refused():
    with pytest.raises(UsageError, match="another search"):
        CSO({"x": SPAN}).step({}, {"x": np.ones(2)}, np.ones(2), KEYS[0])
