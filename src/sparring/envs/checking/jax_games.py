"""Checks for JAX games only: that they trace and match their spec, and how fast they run."""

import time
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from sparring.agents.records import Movers
from sparring.core.errors import GameError
from sparring.core.spaces import EnvSpec
from sparring.core.user_code import describe_error, run_with_timeout
from sparring.envs.contract import Env, TimeStep
from sparring.envs.layout import strongly_typed
from sparring.envs.random_play import random_step
from sparring.envs.stepped_game import SteppedGame, zero_actions

BATCH = 256
_TIMED_STEPS = 8
_UNTRACEABLE = (jax.errors.ConcretizationTypeError, jax.errors.TracerArrayConversionError)


def layout_errors(env: Env) -> list[str]:
    """Found by tracing, which compiles nothing."""
    key = jax.random.key(0)
    first = _traced("reset", env.reset, key)
    if errors := list(_result_errors("reset", first, env.spec)):
        return errors
    second = _traced("step", env.step, first[0], zero_actions(env.spec), key)
    if errors := list(_result_errors("step", second, env.spec)):
        return errors
    before, after = (_described(state, "state") for state, _ in (first, second))
    return [
        f"{name} is {before.get(name, 'absent')} after reset(), and {after.get(name, 'absent')} "
        "after step(). Keep its shape and dtype the same."
        for name in before | after
        if before.get(name) != after.get(name)
    ]


def batch_speed(env: Env, game: SteppedGame, timeout: float) -> float:
    """Steps a second over the first few random moves of BATCH games."""

    def timed(now: Any) -> Iterator[None]:
        for _ in range(_TIMED_STEPS):
            start = time.perf_counter()
            now = jax.block_until_ready(program(now, keys))
            seconds.append(time.perf_counter() - start)
            yield

    seconds: list[float] = []
    keys = jax.random.split(jax.random.key(0), BATCH)
    first = jax.jit(jax.vmap(lambda one: one, in_axes=None, axis_size=BATCH))(
        game.compiled_reset(np.uint32(0))
    )
    step = jax.vmap(lambda now, key: strongly_typed(random_step(env, now, key)))
    program = jax.jit(step).lower(first, keys).compile()
    run_with_timeout(timed(first), timeout)
    return BATCH / min(seconds)


def _traced(call: str, function: Any, *arguments: Any) -> Any:
    try:
        return jax.eval_shape(function, *arguments)
    except _UNTRACEABLE as error:
        raise GameError(
            f"{call}() cannot be compiled: {describe_error(error)}. Use jnp.where or jax.lax.cond "
            "in place of `if`, and jax.numpy in place of NumPy."
        ) from None
    except Exception as error:
        raise GameError(f"{call}() raised {describe_error(error)}. Fix that line.") from None


def _result_errors(call: str, result: Any, spec: EnvSpec) -> Iterator[str]:
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], TimeStep)):
        yield f"{call}() must return (state, TimeStep), but returned something else."
        return
    found, wanted = (
        _described(result[1], "TimeStep"),
        _described(_time_step(spec, result[1]), "TimeStep"),
    )
    for name in wanted | found:
        if found.get(name) != wanted.get(name):
            yield (
                f"{call}() gave {name} as {found.get(name, 'absent')}, but the game's spec says "
                f"{wanted.get(name, 'absent')}. Make them agree."
            )


def _time_step(spec: EnvSpec, given: TimeStep) -> TimeStep:
    array: Any = jax.ShapeDtypeStruct
    movers = tuple(
        Movers(
            array((rows,), "int32"),
            {field.name: array((rows, *field.shape), field.dtype) for field in role.observation},
            array((rows, role.action.choices), "bool"),
        )
        for role in spec.roles
        for rows in [spec.movers(role)]
    )
    reward, flag = array((spec.seats, len(spec.signals)), "float32"), array((), "bool")
    by_seat = array((spec.seats,), "bool")
    cuts = () if given.cut_off is None and given.final is None else (by_seat, movers)
    return TimeStep(movers, by_seat, reward, flag, flag, *cuts)


def _described(tree: Any, name: str) -> dict[str, str]:
    return {
        name + jax.tree_util.keystr(path): f"{leaf.dtype}{list(leaf.shape)}"
        for path, leaf in jax.tree.leaves_with_path(tree)
    }
