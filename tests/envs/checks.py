"""The environment contract as assertions, and a way to play by hand."""

import os

import jax
import jax.numpy as jnp
import pytest

from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.envs.random_play import random_step
from sparring.nets.distributions import Action

large_game = pytest.mark.skipif(
    not os.environ.get("SPARRING_TEST_ALL_GAMES"),
    reason="slow to trace; set SPARRING_TEST_ALL_GAMES=1",
)


def make(id, **kwargs):
    return make_env(EnvConfig(id=id, kwargs=kwargs))


def choose(*choices):
    """One role's action: a discrete choice for each of its movers."""
    return Action(jnp.array(choices, jnp.int32)[:, None], jnp.zeros((len(choices), 0)))


def assert_layout_obeys_contract(env, batch=2):
    """Traces a batched reset and step, and compiles nothing."""

    def opening(key):
        state, first = env.reset(key)
        return (state, first), random_step(env, (state, first), key)

    def types(tree):
        return jax.tree.map(lambda leaf: (leaf.shape[1:], leaf.dtype.name, leaf.weak_type), tree)

    keys = jax.random.split(jax.random.key(0), batch)
    before, after = jax.eval_shape(jax.vmap(opening), keys)
    assert types(before) == types(after)

    spec, time_step = env.spec, types(after[1])
    assert time_step.alive == ((spec.seats,), "bool", False)
    assert time_step.reward == ((spec.seats, len(spec.signals)), "float32", False)
    assert time_step.terminated == time_step.truncated == ((), "bool", False)
    for role, movers in zip(spec.roles, time_step.movers, strict=True):
        rows = spec.movers(role)
        assert movers.seat == ((rows,), "int32", False)
        assert movers.legal == ((rows, role.action.choices), "bool", False)
        assert movers.obs == {
            field.name: ((rows, *field.shape), field.dtype, False) for field in role.observation
        }
