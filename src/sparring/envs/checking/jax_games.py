"""A JAX game's layout, its speed, and a way to put it through the same trial as a Python game."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sparring.agents.records import NOBODY, Movers
from sparring.core.forms import flat_action, library_observation
from sparring.core.spaces import EnvSpec
from sparring.envs.checking.findings import UnplayableError
from sparring.envs.contract import Env, TimeStep
from sparring.envs.layout import cast_like
from sparring.envs.python.contract import PythonEnv, SeatView, StepResult
from sparring.envs.random_play import random_actions
from sparring.envs.user_code import describe_error, run_with_timeout
from sparring.nets.distributions import Action

BATCH = 256
_TIMED_STEPS = 8
_UNTRACEABLE = (jax.errors.ConcretizationTypeError, jax.errors.TracerArrayConversionError)


def layout_errors(env: Env) -> list[str]:
    """Found by tracing, which compiles nothing."""
    key = jax.random.key(0)
    first = _traced("reset", env.reset, key)
    if errors := list(_result_errors("reset", first, env.spec)):
        return errors
    second = _traced("step", env.step, first[0], _idle_actions(env.spec), key)
    if errors := list(_result_errors("step", second, env.spec)):
        return errors
    before, after = (_described(state, "state") for state, _ in (first, second))
    return [
        f"{name} is {before.get(name, 'absent')} after reset(), and {after.get(name, 'absent')} "
        "after step(). Give it one shape and dtype."
        for name in before | after
        if before.get(name) != after.get(name)
    ]


class Compiled:
    """Compiled ahead, so that the time that this takes is not mistaken for a hang."""

    def __init__(self, env: Env) -> None:
        def reset(seed: Any) -> Any:
            return _strong(env.reset(jax.random.key(seed)))

        def step(state: Any, actions: Any, seed: Any) -> Any:
            return _strong(env.step(state, actions, jax.random.key(seed)))

        self.spec, seed = env.spec, np.uint32(0)
        state, _ = jax.eval_shape(reset, seed)
        self.reset = jax.jit(reset).lower(seed).compile()
        self.step = jax.jit(step).lower(state, _idle_actions(env.spec), seed).compile()


def batch_speed(env: Env, compiled: Compiled, timeout: float) -> float:
    """Steps a second over the first few random moves of BATCH games."""

    def advance(now: Any, key: Any) -> Any:
        action_key, step_key = jax.random.split(key)
        return _strong(env.step(now[0], random_actions(env, now[1], action_key), step_key))

    def timed(now: Any) -> Iterator[None]:
        for _ in range(_TIMED_STEPS):
            start = time.perf_counter()
            now = jax.block_until_ready(program(now, keys))
            seconds.append(time.perf_counter() - start)
            yield

    seconds: list[float] = []
    keys = jax.random.split(jax.random.key(0), BATCH)
    first = jax.jit(lambda one: jax.tree.map(_repeated, one))(compiled.reset(np.uint32(0)))
    program = jax.jit(jax.vmap(advance)).lower(first, keys).compile()
    run_with_timeout(timed(first), timeout)
    return BATCH / min(seconds)


class SteppedGame(PythonEnv):
    """One copy of a JAX game, a step at a time."""

    def __init__(self, compiled: Compiled) -> None:
        self.spec, self._compiled = compiled.spec, compiled

    def reset(self, seed: int | None) -> StepResult:
        self._rng = np.random.default_rng(seed)
        return self._present(*self._compiled.reset(self._seed()))

    def step(self, actions: Mapping[int, Any]) -> StepResult:
        batches = _idle_actions(self.spec)
        for role, seats, batch in zip(self.spec.roles, self._seats, batches, strict=True):
            for row in np.flatnonzero(seats != NOBODY):
                flat = flat_action(role.action, actions[int(seats[row])])
                batch.discrete[row], batch.continuous[row] = flat
        return self._present(*self._compiled.step(self._state, batches, self._seed()))

    def _seed(self) -> np.uint32:
        return self._rng.integers(2**32, dtype=np.uint32)

    def _present(self, state: Any, time_step: TimeStep) -> StepResult:
        self._state, now = state, jax.tree.map(np.asarray, time_step)
        self._seats, views = [movers.seat for movers in now.movers], []
        for role, movers in zip(self.spec.roles, now.movers, strict=True):
            for row in np.flatnonzero(movers.seat != NOBODY) if not now.terminated else ():
                if (seat := int(movers.seat[row])) not in role.seats:
                    raise UnplayableError(
                        f"The movers of {role.name} name seat {seat}, but its seats are "
                        f"{list(role.seats)}. Name one of them, or NOBODY."
                    )
                arrays = {name: rows[row] for name, rows in movers.obs.items()}
                views.append(
                    SeatView(seat, library_observation(role.given, arrays), movers.legal[row])
                )
        reward = now.reward if len(self.spec.signals) > 1 else now.reward[:, 0]
        return StepResult(views, reward, bool(now.terminated), bool(now.truncated), now.alive)


def _traced(call: str, function: Any, *arguments: Any) -> Any:
    try:
        return jax.eval_shape(function, *arguments)
    except _UNTRACEABLE as error:
        raise UnplayableError(
            f"{call}() cannot be compiled: {describe_error(error)}. Use jnp.where or jax.lax.cond "
            "in place of `if`, and jax.numpy in place of NumPy."
        ) from None
    except Exception as error:
        raise UnplayableError(f"{call}() raised {describe_error(error)}. Mend that line.") from None


def _result_errors(call: str, result: Any, spec: EnvSpec) -> Iterator[str]:
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], TimeStep)):
        yield f"{call}() returned something else than (state, TimeStep). Return that pair."
        return
    found, wanted = (
        _described(result[1], "TimeStep"),
        _described(_time_step(spec, result[1]), "TimeStep"),
    )
    for name in wanted | found:
        if found.get(name) != wanted.get(name):
            yield (
                f"{call}() gave {name} as {found.get(name, 'absent')}, where the spec makes it "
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


def _idle_actions(spec: EnvSpec) -> tuple[Any, ...]:
    zeros: Any = np.zeros
    return tuple(
        Action(
            zeros((spec.movers(role), len(role.action.branches)), np.int32),
            zeros((spec.movers(role), len(role.action.bounds)), np.float32),
        )
        for role in spec.roles
    )


def _strong(tree: Any) -> Any:
    return cast_like(tree, jax.eval_shape(lambda: tree))


def _repeated(leaf: Any) -> Any:
    return jnp.broadcast_to(leaf, (BATCH, *leaf.shape))
