"""The final evaluation, which selects a run's champion."""

from collections.abc import Sequence

import numpy as np

from sparring.evaluation import merit
from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.outcome import Mean, Outcome, mean_of
from sparring.evaluation.pairings import pairings
from sparring.players import Player


def choose_champion(
    arena: Arena,
    finalists: Sequence[Player],
    recent: int,
    games: int,
    seed: tuple[int, ...],
    partners: Sequence[Player] = (),
) -> int:
    """The index of the best finalist: in a round robin, or with partners if games are unscored.

    The first `recent` are the final members. An older finalist, having trained for less, must
    lead them by two standard errors.
    """
    if len(finalists) == 1:
        return 0
    if arena.spec.is_scored:
        results = _round_robin(arena, finalists, games, seed)
    else:
        results = list(map(return_so_far, play_with(arena, finalists, partners, games, seed)))
    means = np.nan_to_num([each.value for each in results], nan=-np.inf)
    errors = np.nan_to_num([each.error for each in results])
    best_recent, best = int(means[:recent].argmax()), int(means.argmax())
    # The two may have played each other, so their errors are correlated and are added.
    leads = means[best] > means[best_recent] + 2 * (errors[best] + errors[best_recent])
    return best if leads else best_recent


def play_with(
    arena: Arena,
    players: Sequence[Player],
    partners: Sequence[Player],
    games: int,
    seed: tuple[int, ...],
) -> list[list[Outcome]]:
    """Each player's match with every partner; without any, with itself."""
    matches = [
        Match(player, partner, games, (*seed, index) if partners else seed)
        for player in players
        for index, partner in enumerate(partners or [player])
    ]
    outcomes, each = arena.play(matches), max(len(partners), 1)
    return [outcomes[at : at + each] for at in range(0, len(outcomes), each)]


def return_so_far(outcomes: Sequence[Outcome]) -> Mean:
    """The mean return, with cut games counted as they stood. For selection only, not display.

    Leaving them out would favour a player that ends games early or finishes only the easy ones.
    """
    returns = [
        one.returns if one.returns_so_far is None else one.returns_so_far for one in outcomes
    ]
    return mean_of(np.concatenate(returns), sum(each.distinct + each.cut for each in outcomes))


def _round_robin(
    arena: Arena, finalists: Sequence[Player], games: int, seed: tuple[int, ...]
) -> list[Mean]:
    spec = arena.spec
    pairs = pairings(len(finalists), len(spec.sides) == 2)
    outcomes = arena.play([Match(finalists[a], finalists[b], games, seed) for a, b in pairs])
    merits: list[list[np.ndarray]] = [[] for _ in finalists]
    distinct = [0] * len(finalists)
    for (a, b), outcome in zip(pairs, outcomes, strict=True):
        merits[a].append(merit.by_game(spec, outcome))
        distinct[a] += outcome.distinct
        if (b, a) not in pairs:
            merits[b].append(2 * merit.par(spec) - merits[a][-1])
            distinct[b] += outcome.distinct
    return list(map(mean_of, map(np.concatenate, merits), distinct))
