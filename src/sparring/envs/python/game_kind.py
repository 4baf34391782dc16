"""Whether seats with unequal rewards still cooperate, found by changing one seat's moves."""

import itertools
from collections.abc import Generator

import numpy as np

from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.random_play import first_reward, random_game
from sparring.envs.python.seeds import own_generator

_REPLAYS = 16  # for each seat
_STEPS = 30  # of each
_ENOUGH_CHANGES = 4


def are_aligned(game: PythonEnv) -> Generator[None, None, bool]:
    """Whatever one seat does differently, all gain or lose by it, and in fixed proportions.

    Correlated returns would not prove that: shared luck can hide a conflict.
    """
    baseline: dict[int, np.ndarray] = {}
    for seat in range(game.spec.seats):
        changes = np.zeros((0, game.spec.seats))
        for seed in range(_REPLAYS):
            if seed not in baseline:
                baseline[seed] = yield from _returns(game, seed, None)
            change = (yield from _returns(game, seed, seat)) - baseline[seed]
            if np.abs(change).max() > 1e-4 * np.abs(baseline[seed]).max():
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
    total = np.zeros(len(seats))
    for result, _ in itertools.islice(random_game(game, seed, rngs), 1, _STEPS + 1):
        yield
        total += first_reward(result, len(seats))
    return total
