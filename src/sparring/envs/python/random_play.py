"""Playing a Python game at random."""

from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from sparring.core.forms import library_actions, rows_of
from sparring.core.spaces import ActionSpace
from sparring.envs.python.contract import PythonEnv, StepResult


def random_move(space: ActionSpace, legal: Any, rng: np.random.Generator) -> Any:
    """A legal action in the library's form."""
    allowed = np.ones(space.choices, bool) if legal is None else np.reshape(legal, space.choices)
    choices, start = [], 0
    for size in space.branches:
        options = np.flatnonzero(allowed[start : start + size])
        choices.append(int(options[rng.integers(len(options))]))
        start += size
    if len(choices) == 1 and not (space.bounds or space.form):
        return choices[0]
    vector = [rng.uniform(*bounds) if bounds else rng.normal() for bounds in space.bounds]
    return rows_of(library_actions(space, np.array([choices], int), np.array([vector], float)))[0]


def random_game(
    game: PythonEnv,
    seed: int | None,
    rngs: Sequence[np.random.Generator],
    before_step: Callable[[dict[int, Any]], None] = lambda actions: None,
) -> Iterator[tuple[StepResult, float]]:
    """The result of the reset and then of each step, with the seconds that the game took for it.

    Each seat draws from its own entry of `rngs`.
    """
    started = perf_counter()
    result = game.reset(seed)
    yield result, perf_counter() - started
    while not result.is_over:
        actions = {
            seat: random_move(game.spec.role_of(seat).action, legal, rngs[seat])
            for seat, _, legal in result.views
        }
        before_step(actions)
        started = perf_counter()
        result = game.step(actions)
        yield result, perf_counter() - started


def first_reward(result: StepResult, seats: int) -> np.ndarray:
    """Each seat's reward in the first signal. Raises if one is NaN or infinite."""
    if result.reward is None:
        return np.zeros(seats)
    return np.asarray_chkfinite(result.reward, float).reshape(seats, -1)[:, 0].copy()
