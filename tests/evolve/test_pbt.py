import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.evolve import PBT

UNIT = {"low": 0, "high": 1}
KEYS = jax.random.split(jax.random.key(0), 2000)


def steps(pbt, hyper, fitness):
    """The new settings and the parents, for each of many keys."""
    step = jax.vmap(lambda key: pbt.step({}, hyper, fitness, key)[1:])
    return jax.device_get(jax.jit(step)(KEYS))


def children(pbt, **parent):
    hyper = {name: jnp.array([value, 0.0]) for name, value in parent.items()}
    after, _ = steps(pbt, hyper, jnp.array([1, 0]))
    return np.array([after[name][:, 1] for name in parent])


@pytest.mark.parametrize(
    ("size", "fraction", "replaced"), [(2, 0.2, 1), (8, 0, 0), (25, 0.28, 7), (5, 0.5, 2)]
)
def test_the_share_replaced_is_rounded_up_to_at_most_half(size, fraction, replaced):
    _, parents = steps(PBT({}, fraction), {}, jnp.arange(size))
    assert ((parents != np.arange(size)) == (np.arange(size) < replaced)).all()


def test_each_of_the_worst_copies_a_random_one_of_the_best():
    _, parents = steps(PBT({}), {}, jnp.array([3, 0, 7, 4, 1, 6, 5, 2]))
    assert set(parents[:, [1, 4]].flat) == {2, 5}
    assert np.mean(parents[:, 1] == 2) == pytest.approx(0.5, abs=0.05)
    assert np.mean(parents[:, 1] == parents[:, 4]) == pytest.approx(0.5, abs=0.05)


def test_a_lone_member_with_fitness_teaches_all_who_are_replaced():
    _, parents = steps(PBT({}), {}, jnp.array([1] + [np.nan] * 7))
    assert ((parents == 0).sum(1) == 3).all()
    np.testing.assert_allclose(np.mean(parents[:, 1:] == 0, 0), 2 / 7, atol=0.05)


def test_three_settings_take_three_independent_steps_from_the_parents():
    moved = children(PBT(dict.fromkeys("abc", UNIT), resample=0), a=0.5, b=0.5, c=0.5)
    np.testing.assert_allclose(np.corrcoef(moved), np.eye(3), atol=0.08)
    np.testing.assert_allclose(moved.mean(1), 0.5, atol=0.01)
    np.testing.assert_allclose(moved.std(1), 0.1, atol=0.01)


def test_a_setting_is_now_and_then_drawn_afresh():
    (moved,) = children(PBT({"a": UNIT}, step_size=0, resample=0.25), a=0.125)
    fresh = moved[moved != 0.125]
    assert len(fresh) / len(moved) == pytest.approx(0.25, abs=0.04)
    assert fresh.mean() == pytest.approx(0.5, abs=0.05)


def test_a_setting_leaves_zero_and_children_do_not_pile_up_on_a_bound():
    span = {"low": 0, "high": 0.02}
    moved = children(PBT({"a": span, "b": span}), a=0, b=0.02)
    assert ((moved > 0) & (moved < np.float32(0.02))).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [("fraction", 0.6), ("fraction", -0.1), ("step_size", np.nan), ("resample", 2)],
)
def test_an_option_out_of_range_is_refused_by_name(name, value):
    with pytest.raises(UsageError, match=name):
        PBT({}, **{name: value})
