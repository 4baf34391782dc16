"""The environment contract as assertions, and a way to play by hand."""

import jax
import jax.numpy as jnp

from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.nets.distributions import Action, random_action, within_bounds


def make(id, **kwargs):
    return make_env(EnvConfig(id=id, kwargs=kwargs))


def choose(*choices):
    """One role's action: a discrete choice for each of its movers."""
    return Action(jnp.array(choices, jnp.int32)[:, None], jnp.zeros((len(choices), 0)))


def random_actions(env, time_step, key):
    roles = env.spec.roles
    keys = jax.random.split(key, len(roles))
    return tuple(
        within_bounds(role.action, random_action(role.action, movers.legal, key))
        for role, movers, key in zip(roles, time_step.movers, keys, strict=True)
    )


def assert_layout_obeys_contract(env, batch=2):
    """Traces a batched reset and step, and compiles nothing."""

    def opening(key):
        state, first = env.reset(key)
        return (state, first), env.step(state, random_actions(env, first, key), key)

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
