"""Playing a JAX game at random."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from sparring.envs.contract import Env, TimeStep
from sparring.nets.distributions import Action, random_action, within_bounds


def random_actions(env: Env, time_step: TimeStep, key: PRNGKeyArray) -> tuple[Action, ...]:
    roles = env.spec.roles
    keys = jax.random.split(key, len(roles))
    return tuple(
        within_bounds(role.action, random_action(role.action, movers.legal, key))
        for role, movers, key in zip(roles, time_step.movers, keys, strict=True)
    )


def random_game(env: Env, steps: int, key: PRNGKeyArray) -> TimeStep:
    """Time steps stacked as [steps + 1, ...]. The game runs on past its end."""

    def advance(now: tuple[Any, TimeStep], key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        state, time_step = now
        action_key, step_key = jax.random.split(key)
        return env.step(state, random_actions(env, time_step, action_key), step_key), time_step

    reset_key, play_key = jax.random.split(key)
    return jax.lax.scan(advance, env.reset(reset_key), jax.random.split(play_key, steps + 1))[1]


def random_games(env: Env, games: int, steps: int) -> TimeStep:
    """The same seeded games every time, as NumPy arrays of [games, steps + 1, ...]."""
    play = jax.jit(jax.vmap(lambda key: random_game(env, steps, key)))
    return jax.device_get(play(jax.random.split(jax.random.key(0), games)))


def random_returns(env: Env, games: int = 64, most_steps: int = 1000) -> list[np.ndarray]:
    """Each seat's return in those of the same seeded games that end. Nothing else is kept."""

    def play(key: PRNGKeyArray) -> tuple[Array, Array]:
        def is_over(now: Any) -> Array:
            return now[1].terminated | now[1].truncated

        def advance(now: Any) -> Any:
            state, time_step, total, count = now
            action_key, step_key = jax.random.split(jax.random.fold_in(steps_key, count))
            state, time_step = env.step(state, random_actions(env, time_step, action_key), step_key)
            return state, time_step, total + time_step.reward[:, 0], count + 1

        reset_key, steps_key = jax.random.split(key)
        start = (*env.reset(reset_key), jnp.zeros(env.spec.seats), 0)
        end = jax.lax.while_loop(lambda now: ~is_over(now) & (now[3] < most_steps), advance, start)
        return end[2], is_over(end)

    keys = jax.random.split(jax.random.key(0), games)
    returns, ended = jax.device_get(jax.jit(jax.vmap(play))(keys))
    return list(returns[ended])
