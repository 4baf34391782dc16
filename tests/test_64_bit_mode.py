"""With JAX_ENABLE_X64, each part works or says why it cannot."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import sparring
from sparring.evolve import CSO, PBT
from sparring.pool import Pool
from tests import probes

STORED = Path(__file__).parent / "stored"


def test_training_is_refused_before_anything_is_written(tmp_path):
    with jax.enable_x64(True), pytest.raises(sparring.UsageError, match="JAX_ENABLE_X64"):
        sparring.train("tic_tac_toe", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_game_that_switches_it_on_is_refused(tmp_path):
    def game():
        jax.config.update("jax_enable_x64", True)
        return probes.RepeatedTurns()

    try:
        with pytest.raises(sparring.UsageError, match="64-bit mode"):
            sparring.train(game, out=tmp_path / "run")
    finally:
        jax.config.update("jax_enable_x64", False)


def test_a_loaded_agent_draws_the_same_actions():
    def actions():
        return sparring.load(STORED / "squashed-run-v1").act(np.ones((4, 3)), seed=0)[0]

    with jax.enable_x64(True):
        found = actions()
    np.testing.assert_array_equal(found, actions(), strict=True)


@pytest.mark.parametrize("sampler", ["plr", "pfsp"])
def test_a_pool_keeps_64_bit_weights_through_a_scan(sampler):
    def step(pool, key):
        pool = pool.add({"w": jnp.array([0, 1 + 1e-12])})
        ids, pool = pool.sample(key, 2)
        actions, _ = pool.act(lambda w, *_: (None, w["w"]), ids, None, ids, None, key, greedy=True)
        return pool.record(ids, jnp.ones(2)).update(ids, jnp.ones(2)), actions

    with jax.enable_x64(True):
        pool = Pool.empty({"w": jnp.zeros(2)}, 2, sampler)
        pool, actions = jax.lax.scan(step, pool, jax.random.split(jax.random.key(0), 3))
        assert pool.valid and (actions == 1).all() and pool.get(2)["w"][1] == 1 + 1e-12


@pytest.mark.parametrize("kind", [PBT, CSO])
def test_an_evolver_runs_in_a_scan(kind):
    evolver = kind({"lr": {"low": 1e-4, "high": 1.0, "scale": "log"}})

    def step(carry, key):
        state, hyper, parents = evolver.step(*carry, jnp.arange(2.0), key)
        return (state, hyper), parents

    with jax.enable_x64(True):
        keys = jax.random.split(jax.random.key(0), 3)
        _, parents = jax.lax.scan(step, evolver.init(keys[0], 2), keys)
        assert (parents == 1).all()
