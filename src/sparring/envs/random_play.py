"""Playing a JAX game at random, with the same seeds every time."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from sparring.envs.contract import Env, TimeStep
from sparring.nets.distributions import random_action, within_bounds


def random_step(env: Env, now: tuple[Any, TimeStep], key: PRNGKeyArray) -> tuple[Any, TimeStep]:
    """What follows `now`, a state and its time step, when every mover plays at random."""
    action_key, step_key = jax.random.split(key)
    keys = jax.random.split(action_key, len(env.spec.roles))
    actions = tuple(
        within_bounds(role.action, random_action(role.action, movers.legal, key))
        for role, movers, key in zip(env.spec.roles, now[1].movers, keys, strict=True)
    )
    return env.step(now[0], actions, step_key)


def random_games(env: Env, games: int, steps: int) -> TimeStep:
    """Time steps as NumPy arrays of [games, steps + 1, ...]. Games run on past their end."""

    def play(reset_key: PRNGKeyArray, play_key: PRNGKeyArray) -> TimeStep:
        keys, first = jax.random.split(play_key, steps + 1), env.reset(reset_key)
        return jax.lax.scan(lambda now, key: (random_step(env, now, key), now[1]), first, keys)[1]

    return _for_each_game(play, games)


def random_returns(env: Env, games: int = 64, max_steps: int = 1000) -> list[np.ndarray]:
    """Each seat's return in the games that end. It keeps no time steps, so games can be long."""

    def is_over(now: tuple[Any, TimeStep]) -> Array:
        return now[1].terminated | now[1].truncated

    def play(reset_key: PRNGKeyArray, play_key: PRNGKeyArray) -> tuple[Array, Array]:
        def advance(carry: Any) -> Any:
            now, total, count = carry
            now = random_step(env, now, jax.random.fold_in(play_key, count))
            return now, total + now[1].reward[:, 0], count + 1

        start = (env.reset(reset_key), jnp.zeros(env.spec.seats), 0)
        end, total, _ = jax.lax.while_loop(
            lambda carry: ~is_over(carry[0]) & (carry[2] < max_steps), advance, start
        )
        return total, is_over(end)

    returns, ended = _for_each_game(play, games)
    return list(returns[ended])


def _for_each_game(play: Callable[[PRNGKeyArray, PRNGKeyArray], Any], games: int) -> Any:
    keys = jax.random.split(jax.random.key(0), games)
    return jax.device_get(jax.jit(jax.vmap(lambda key: play(*jax.random.split(key))))(keys))
