"""What holds for every evolver."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.evolve.registry import EVOLVERS

SEARCH = {
    "lr": {"low": 1e-6, "high": 0.1, "scale": "log"},
    "discount": {"low": 0.9, "high": 0.999, "scale": "log1m"},
}
KEY = jax.random.key(0)
KEYS = jax.random.split(KEY, 200)


@pytest.fixture(params=["pbt", "cso"])
def evolver(request):
    return EVOLVERS[request.param](SEARCH, 0.25)


def parents_over_keys(evolver, fitness):
    def parents(key):
        return evolver.step(*evolver.init(key, len(fitness)), jnp.array(fitness), key)[2]

    return np.asarray(jax.jit(jax.vmap(parents))(KEYS))


def test_the_first_draw_is_uniform_on_each_scale(evolver):
    _, hyper = evolver.init(KEY, 4000)
    assert hyper["lr"].dtype == jnp.float32
    quartiles = [0.25, 0.5, 0.75]
    np.testing.assert_allclose(
        np.quantile(np.log10(hyper["lr"]), quartiles), [-4.75, -3.5, -2.25], atol=0.15
    )
    np.testing.assert_allclose(
        np.quantile(np.log10(1 - hyper["discount"]), quartiles), [-2.5, -2, -1.5], atol=0.06
    )


def test_the_first_draw_depends_on_neither_the_evolver_nor_the_order_of_the_search(evolver):
    baseline = EVOLVERS["none"](dict(reversed(SEARCH.items())), 0.25)
    jax.tree.map(np.testing.assert_array_equal, evolver.init(KEY, 8)[1], baseline.init(KEY, 8)[1])


def test_random_search_changes_nothing():
    evolver = EVOLVERS["none"](SEARCH, 0.25)
    state, hyper = evolver.init(KEY, 8)
    _, after, parents = evolver.step(state, hyper, jnp.arange(8), KEY)
    assert parents.tolist() == list(range(8))
    jax.tree.map(np.testing.assert_array_equal, after, hyper)


@pytest.mark.parametrize("missing", [np.nan, np.inf, -np.inf])
def test_missing_fitness_ranks_last_and_never_teaches(evolver, missing):
    parents = parents_over_keys(evolver, [20, missing, 10])
    assert (parents[:, 0] == 0).all()
    assert (parents[:, 2] != 1).all()
    assert (parents[:, 1] != 1).any()


def test_of_a_pair_the_one_without_fitness_copies_the_other(evolver):
    assert (parents_over_keys(evolver, [5, np.nan]) == 0).all()


@pytest.mark.parametrize("fitness", [[np.nan] * 4, [0.5] * 4, [1.0]], ids=str)
def test_nobody_is_copied_when_nobody_is_fitter(evolver, fitness):
    assert (parents_over_keys(evolver, fitness) == np.arange(len(fitness))).all()


def test_children_copy_fitter_members_and_the_rest_stay_bit_identical(evolver):
    def trial(key):
        draw_key, fitness_key, step_key = jax.random.split(key, 3)
        state, hyper = evolver.init(draw_key, 7)
        hyper["label"] = jnp.arange(7)
        fitness = jax.random.choice(fitness_key, jnp.array([jnp.nan, -1, 0, 1, 2]), (7,))
        return hyper, fitness, *evolver.step(state, hyper, fitness, step_key)[1:]

    before, fitness, after, parents = jax.device_get(jax.jit(jax.vmap(trial))(KEYS))
    child = parents != np.arange(7)
    fitness = np.nan_to_num(fitness, nan=-99)
    assert child.any()
    assert (np.take_along_axis(fitness, parents, 1) > fitness)[child].all()
    assert not np.take_along_axis(child, parents, 1).any(), "a teacher was itself replaced"
    assert (after["label"] == parents).all(), "what is not searched comes from the parent"
    for name, span in SEARCH.items():
        assert (after[name] == before[name])[~child].all()
        assert (after[name] >= np.float32(span["low"])).all()
        assert (after[name] <= np.float32(span["high"])).all()


def test_eight_members_home_in_on_a_learning_rate_in_fifteen_noisy_steps(evolver):
    def run(key):
        def evolve(carry, key):
            noise_key, step_key = jax.random.split(key)
            decades_off = jnp.abs(jnp.log10(carry[1]["lr"] / 3e-3))
            fitness = 0.25 * jax.random.normal(noise_key, (8,)) - decades_off
            return evolver.step(*carry, fitness, step_key)[:2], jnp.median(decades_off)

        return jax.lax.scan(evolve, evolver.init(key, 8), jax.random.split(key, 16))[1]

    decades_off = np.asarray(jax.jit(jax.vmap(run))(KEYS))
    assert np.median(decades_off[:, 0]) > 1
    assert np.quantile(decades_off[:, -1], 0.9) < 0.4


def test_an_evolver_passes_through_jit_and_gives_the_eager_result(evolver):
    arguments = (*evolver.init(KEY, 8), jnp.arange(8.0), KEY)
    compiled = jax.jit(lambda evolver, *rest: evolver.step(*rest))(evolver, *arguments)
    for got, expected in zip(
        *map(jax.tree.leaves, (compiled, evolver.step(*arguments))), strict=True
    ):
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-7)
    with pytest.raises(AttributeError):
        evolver.ranges = ()


@pytest.mark.parametrize("name", EVOLVERS)
def test_an_empty_search_only_copies(name):
    evolver = EVOLVERS[name]({}, 0.25)
    _, hyper, parents = jax.jit(evolver.step)(*evolver.init(KEY, 2), jnp.array([0, 1]), KEY)
    assert hyper == {}
    assert parents.tolist() == ([0, 1] if name == "none" else [1, 1])


def test_mismatched_arguments_are_refused(evolver):
    state, hyper = evolver.init(KEY, 8)
    with pytest.raises(UsageError, match="one number a member"):
        evolver.step(state, hyper, np.zeros(3), KEY)
    with pytest.raises(UsageError, match="one number a member"):
        evolver.step(state, hyper, np.zeros((8, 1)), KEY)
    with pytest.raises(UsageError, match="lacks 'discount'"):
        evolver.step(state, {"lr": hyper["lr"]}, np.zeros(8), KEY)
    with pytest.raises(UsageError, match="at least 1"):
        evolver.init(KEY, 0)
