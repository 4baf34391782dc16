"""Playing a Python game at random."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.core.forms import library_actions, rows_of
from sparring.core.spaces import ActionSpace, EnvSpec
from sparring.envs.python.contract import StepResult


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


def random_moves(
    spec: EnvSpec, result: StepResult, rngs: Sequence[np.random.Generator]
) -> dict[int, Any]:
    """One for each seat that is to move, from that seat's generator."""
    return {
        seat: random_move(spec.role_of(seat).action, legal, rngs[seat])
        for seat, _, legal in result.views
    }


def score_of(result: StepResult, seats: int) -> np.ndarray:
    """What each seat was paid in the first signal. NaN raises."""
    if result.reward is None:
        return np.zeros(seats)
    return np.asarray_chkfinite(result.reward, float).reshape(seats, -1)[:, 0].copy()
