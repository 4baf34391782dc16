"""Whether seats with unequal rewards still want the same thing, found by changing one's play."""

from collections.abc import Generator

import numpy as np

from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.random_play import random_moves, score_of
from sparring.envs.python.seeds import own_generator

_REPLAYS = 16  # for each seat
_STEPS = 30  # of each
_ENOUGH_CHANGES = 4


def are_aligned(game: PythonEnv) -> Generator[None, None, bool]:
    """Whatever one seat does differently, all gain or lose by it, and in fixed proportions.

    Returns that merely correlate would not show it: luck that all share hides any conflict.
    """
    usual: dict[int, np.ndarray] = {}
    for seat in range(game.spec.seats):
        changes = np.zeros((0, game.spec.seats))
        for seed in range(_REPLAYS):
            if seed not in usual:
                usual[seed] = yield from _returns(game, seed, None)
            change = (yield from _returns(game, seed, seat)) - usual[seed]
            if np.abs(change).max() > 1e-4 * np.abs(usual[seed]).max():
                changes = np.vstack([changes, change])
                if not _are_proportional(changes):
                    return False
        if len(changes) < _ENOUGH_CHANGES:
            return False
    return True


def _are_proportional(changes: np.ndarray) -> bool:
    shares = changes / np.abs(changes).sum(1, keepdims=True) * np.sign(changes[:, :1])
    return bool((shares > 0.01).all() and np.ptp(shares, axis=0).max() < 0.01)


def _returns(
    game: PythonEnv, seed: int, deviating_seat: int | None
) -> Generator[None, None, np.ndarray]:
    seats = range(game.spec.seats)
    rngs = [own_generator(seed, seat, seat == deviating_seat) for seat in seats]
    result, total = game.reset(seed), np.zeros(len(seats))
    for _ in range(_STEPS):
        yield
        result = game.step(random_moves(game.spec, result, rngs))
        total += score_of(result, len(seats))
        if result.terminated or result.truncated:
            break
    return total
