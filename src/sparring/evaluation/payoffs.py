"""The payoff table: how each player fares among copies of each other player."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sparring.core.spaces import EnvSpec
from sparring.evaluation import merit
from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.outcome import Outcome
from sparring.evaluation.pairings import table_pairs
from sparring.league.nash import nash_mixture
from sparring.players import Player

_SUMS = 7
_FEWEST_GAMES = 16  # for a player whose moves are costly
_RESAMPLES, _LEAST_SHARE = 16, 0.01


class Estimate(NamedTuple):
    """By [agent, others]. A mean is NaN where the pair has finished no game."""

    means: np.ndarray
    errors: np.ndarray  # standard errors


@dataclasses.dataclass(frozen=True)
class Payoffs:
    """Sums over games by [agent, others], so the order of the games does not matter.

    A game gives the agent a score and a gain. In a competitive game, the gain is its return
    above the mean of all sides'; in a cooperative game it is simply the return.
    """

    # Sums of 1, the scores, their squares, the gains and their squares, scaled so that a match
    # weighs as much as its distinct games. Then the counts of finished games and of cut games.
    sums: np.ndarray
    spec: EnvSpec

    @classmethod
    def empty(cls, players: int, spec: EnvSpec) -> Self:
        return cls(np.zeros((_SUMS, players, players)), spec)

    def __len__(self) -> int:
        return self.sums.shape[-1]

    @property
    def is_mirrored(self) -> bool:
        """Head to head, each game counts in both players' rows."""
        return self.spec.is_scored and len(self.spec.sides) == 2

    @property
    def distinct(self) -> np.ndarray:
        return self.sums[0]

    @property
    def games(self) -> np.ndarray:
        return self.sums[5]

    @property
    def cut(self) -> np.ndarray:
        return self.sums[6]

    def total(self, counts: np.ndarray) -> int:
        """Of `games`, `distinct` or `cut`, with each game counted once."""
        return int(counts.sum()) // (1 + self.is_mirrored)

    @property
    def scores(self) -> Estimate:
        """Their errors count one more win and one more loss, so that a 100% score has one too."""
        games, total, squares = self.sums[:3]
        errors = _estimate(games + 2, total + 1, squares + 1).errors
        return _with_par_diagonal(
            Estimate(_estimate(games, total, squares).means, errors), self.spec.par
        )

    @property
    def gains(self) -> Estimate:
        gains = _estimate(self.distinct, *self.sums[3:5])
        return _with_par_diagonal(gains, 0) if self.spec.is_scored else gains

    @property
    def merits(self) -> Estimate:
        return merit.pick(self.spec, self.scores, self.gains, self.gains)

    @property
    def for_nash(self) -> np.ndarray:
        """The mean merits, with par for a pair that has finished no game."""
        return np.nan_to_num(self.merits.means, nan=merit.par(self.spec))

    def mixture(self, among: Sequence[int]) -> dict[int, float]:
        """The shares of those players in the mixture that is hardest to beat for any in the table.

        The Nash mixture of a noisy table favours whoever was lucky. So this is the mean of the
        mixtures of several tables, drawn within the errors of this one.
        """
        rng, means, errors = np.random.default_rng(0), self.for_nash, self.merits.errors
        is_candidate, mixtures = np.isin(range(len(self)), among), []
        for noise in rng.normal(size=(_RESAMPLES, *means.shape)):
            noise = np.triu(noise) - np.triu(noise).T if self.is_mirrored else noise
            table = means + noise * np.nan_to_num(errors)
            table[~is_candidate] = table.min() - 1
            mixtures.append(nash_mixture(table))
        shares = np.mean(mixtures, axis=0)
        shares[shares < _LEAST_SHARE] = 0
        return {at: share for at, share in enumerate((shares / shares.sum()).tolist()) if share}

    def record(self, agent: int, others: int, outcome: Outcome) -> None:
        """Stores a pair's match, in place of any earlier one."""
        gains = outcome.gains if self.spec.is_scored else None
        gains = (outcome.returns if gains is None else gains)[outcome.finished]
        scores = outcome.scores[outcome.finished]
        self.sums[:, agent, others] = _sums(scores, gains, outcome)
        if self.is_mirrored:
            self.sums[:, others, agent] = _sums(1 - scores, -gains, outcome)

    def among(self, kept: Sequence[int], newcomers: int = 0) -> Self:
        """The table of the `kept` players, followed by some who have not played yet."""
        sums = self.sums[:, kept][:, :, kept]
        return dataclasses.replace(self, sums=np.pad(sums, [(0, 0), *[(0, newcomers)] * 2]))


def fill(
    payoffs: Payoffs,
    arena: Arena,
    players: Sequence[Player],
    games: int,
    seed: tuple[int, ...],
    pairs: Sequence[tuple[int, int]] | None = None,
) -> None:
    """Play `pairs`, or those that have not met. Each has its own seed, so errors are independent.

    A player that searches gets fewer `games`. The agent takes each side equally often.
    """

    def match(a: int, b: int) -> Match:
        sides, cost = len(arena.spec.sides), max(players[a].cost, players[b].cost)
        count = max(games // cost, min(games, _FEWEST_GAMES))
        return Match(players[a], players[b], max(count // sides, 1) * sides, (*seed, a, b))

    if pairs is None:
        played = payoffs.games + payoffs.cut
        pairs = [pair for pair in table_pairs(arena.spec, len(players)) if not played[pair]]
    matches = [match(a, b) for a, b in pairs]
    for pair, outcome in zip(pairs, arena.play(matches), strict=True):
        payoffs.record(*pair, outcome)


def _sums(scores: np.ndarray, gains: np.ndarray, outcome: Outcome) -> list[float]:
    weight = outcome.distinct / max(outcome.games, 1)
    moments = (weight * each.sum() for each in (scores, scores**2, gains, gains**2))
    return [outcome.distinct, *moments, outcome.games, outcome.cut]


def _estimate(games: np.ndarray, total: np.ndarray, squares: np.ndarray) -> Estimate:
    """A match with one distinct game has no variance."""
    with np.errstate(invalid="ignore", divide="ignore"):
        means = total / games
        variances = np.maximum(squares / games - means**2, 0)
    return Estimate(means, np.sqrt(variances / np.maximum(games - 1, 1)))


def _with_par_diagonal(estimate: Estimate, par: float) -> Estimate:
    """Among its own copies, a player is at par without playing."""
    np.fill_diagonal(estimate.means, par)
    np.fill_diagonal(estimate.errors, 0)
    return estimate
