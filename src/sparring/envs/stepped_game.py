"""A JAX game behind the interface of a Python one, so that the same code can check both."""

import copy
import functools
import itertools
from collections.abc import Mapping
from typing import Any, Self

import jax
import numpy as np

from sparring.agents.backend import on_accelerator
from sparring.core.errors import GameError
from sparring.core.forms import flat_action, library_observation
from sparring.core.spaces import NOBODY, EnvSpec
from sparring.envs.contract import Env, TimeStep
from sparring.envs.layout import strongly_typed
from sparring.envs.python.contract import PythonEnv, SeatView, StepResult
from sparring.nets.distributions import Action


class SteppedGame(PythonEnv):
    """Compiles when it is made, so that compiling is not mistaken for a hang.

    `copy.copy` gives another game that shares the compiled functions.
    """

    def __init__(self, env: Env, *, optimise: bool = True) -> None:
        def reset(seed: Any) -> Any:
            return strongly_typed(env.reset(jax.random.key(seed)))

        def step(state: Any, actions: Any, seed: Any) -> Any:
            return strongly_typed(env.step(state, actions, jax.random.key(seed)))

        # XLA does not support unoptimised code on a GPU.
        options = None if optimise or on_accelerator() else {"xla_backend_optimization_level": 0}
        jit = functools.partial(jax.jit, compiler_options=options)
        self.spec, seed = env.spec, np.uint32(0)
        state, _ = jax.eval_shape(reset, seed)
        self.compiled_reset = jit(reset).lower(seed).compile()
        self._compiled_step = jit(step).lower(state, zero_actions(env.spec), seed).compile()

    def reset(self, seed: int | None) -> StepResult:
        # One for each call. A run's stored sample games depend on these numbers.
        self._seeds = (np.uint32(each % 2**32) for each in itertools.count((seed or 0) << 16))
        return self._result(*self.compiled_reset(next(self._seeds)))

    def step(self, actions: Mapping[int, Any]) -> StepResult:
        batches = zero_actions(self.spec)
        for role, seats, batch in zip(self.spec.roles, self._seats, batches, strict=True):
            for row in np.flatnonzero(seats != NOBODY):
                flat = flat_action(role.action, actions[int(seats[row])])
                batch.discrete[row], batch.continuous[row] = flat
        return self._result(*self._compiled_step(self._state, batches, next(self._seeds)))

    def copy(self, rng: np.random.Generator) -> Self:
        twin = copy.copy(self)
        twin._seeds = (rng.integers(2**32, dtype=np.uint32) for _ in itertools.count())
        return twin

    def _result(self, state: Any, time_step: TimeStep) -> StepResult:
        self._state, now = state, jax.tree.map(np.asarray, time_step)
        self._seats, views = [movers.seat for movers in now.movers], []
        for role, movers in zip(self.spec.roles, now.movers, strict=True):
            for row in np.flatnonzero(movers.seat != NOBODY) if not now.terminated else ():
                if (seat := int(movers.seat[row])) not in role.seats:
                    raise GameError(
                        f"The movers of {role.name} name seat {seat}, but its seats are "
                        f"{list(role.seats)}. Name one of them, or NOBODY."
                    )
                arrays = {name: rows[row] for name, rows in movers.obs.items()}
                obs = library_observation(role.given, arrays)
                views.append(SeatView(seat, obs, movers.legal[row]))
        reward = now.reward if len(self.spec.signals) > 1 else now.reward[:, 0]
        return StepResult(views, reward, bool(now.terminated), bool(now.truncated), now.alive)


def zero_actions(spec: EnvSpec) -> tuple[Any, ...]:
    zeros: Any = np.zeros
    return tuple(
        Action(
            zeros((spec.movers(role), len(role.action.branches)), np.int32),
            zeros((spec.movers(role), len(role.action.bounds)), np.float32),
        )
        for role in spec.roles
    )
