"""The final evaluation, which names a run's champion."""

import itertools
from collections.abc import Sequence

import numpy as np

from sparring.judge.arena import Arena, Match, Player


def choose_champion(
    arena: Arena, finalists: Sequence[Player], recent: int, games: int, seed: tuple[int, ...]
) -> int:
    """The index of the best finalist: in a round robin, or by return where games are unscored.

    The first `recent` are the final members. An older finalist, having trained for less, must
    lead them by two standard errors.
    """
    if len(finalists) == 1:
        return 0
    results = [np.concatenate(parts) for parts in _play(arena, finalists, games, seed)]
    means = np.array([result.mean() for result in results])
    variances = np.array([result.var() / len(result) for result in results])
    best_recent, best = int(means[:recent].argmax()), int(means.argmax())
    # The two may have met, which makes their errors add.
    error = np.sqrt(variances[best]) + np.sqrt(variances[best_recent])
    return best if means[best] - means[best_recent] > 2 * error else best_recent


def _play(
    arena: Arena, finalists: Sequence[Player], games: int, seed: tuple[int, ...]
) -> list[list[np.ndarray]]:
    if not arena.spec.is_scored:
        outcomes = arena.play([Match(each, each, games, seed) for each in finalists])
        return [[outcome.returns] for outcome in outcomes]
    pairs = pairings(len(finalists), len(arena.spec.sides) == 2)
    outcomes = arena.play([Match(finalists[a], finalists[b], games, seed) for a, b in pairs])
    results: list[list[np.ndarray]] = [[] for _ in finalists]
    for (a, b), outcome in zip(pairs, outcomes, strict=True):
        results[a].append(outcome.scores)
        if (b, a) not in pairs:
            results[b].append(1 - outcome.scores)
    return results


def pairings(count: int, head_to_head: bool) -> list[tuple[int, int]]:
    """Each (agent, others). Head to head, one match serves both; with more sides it does not."""
    pairs = itertools.combinations if head_to_head else itertools.permutations
    return [(a, b) for a, b in pairs(range(count), 2)]
