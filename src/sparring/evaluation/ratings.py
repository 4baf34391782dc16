"""Ratings fitted to a whole payoff table, and the circles that no rating can express.

Training and the report both rate with `fit_ratings`. Where scores decide, the model is
Bradley-Terry: a player that is d above each of its k rivals scores 1 / (1 + k exp(-d)), with d in
natural units. Where stakes vary, it nets d a game.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from sparring.core.spaces import EnvSpec
from sparring.evaluation.outcome import Z95
from sparring.evaluation.payoffs import Estimate, Payoffs

Unit = Literal["elo", "return"]

ELO = 400 / math.log(10)
# Standard errors by which each win of a circle must be clear. Among 40 equal players, chance alone
# then closes a circle in about one table of 400.
_CLEAR = 2.576


class Ratings(NamedTuple):
    """Above player 0, in the game's `rating_unit`."""

    values: np.ndarray
    covariance: np.ndarray

    def margin(self, player: int, other: int = 0) -> float:
        """Half the width of the 95% interval of the gap between two players."""
        of = self.covariance
        variance = of[player, player] + of[other, other] - 2 * of[player, other]
        return Z95 * float(np.sqrt(np.maximum(variance, 0)))


def rating_unit(spec: EnvSpec) -> Unit:
    return "return" if spec.ranks_by_return else "elo"


def fit_ratings(payoffs: Payoffs) -> Ratings:
    """NaN for a player that no chain of finished games links to player 0."""
    size, met = len(payoffs), payoffs.games > 0
    linked = np.arange(size) == 0
    for _ in range(size):
        linked = linked | (met | met.T)[linked].any(0)
    values = np.where(linked, 0.0, np.nan)
    covariance = np.outer(values, values)
    free = np.flatnonzero(linked)[1:]
    if len(free):
        pairs = np.nonzero((np.triu(met) if payoffs.is_mirrored else met) & linked)
        players = np.eye(size)[:, free]
        fit = _least_squares if payoffs.spec.ranks_by_return else _bradley_terry
        design = players[pairs[0]] - players[pairs[1]]
        values[free], covariance[np.ix_(free, free)] = fit(payoffs, pairs, design)
    return Ratings(values, covariance)


def _least_squares(payoffs: Payoffs, pairs: tuple[np.ndarray, ...], design: np.ndarray) -> Ratings:
    """Pairs have equal weight, so that more games of one narrow an interval without biasing it."""
    means, errors = (each[pairs] for each in payoffs.merits)
    inverse = np.linalg.pinv(design)
    return Ratings(inverse @ means, inverse * errors**2 @ inverse.T)


def _bradley_terry(payoffs: Payoffs, pairs: tuple[np.ndarray, ...], design: np.ndarray) -> Ratings:
    """Firth's penalty keeps a rating finite for an unbeaten player.

    It amounts to one more game a player, half won and half lost, which falls mostly on the pairs
    that decide a rating alone.
    """
    from scipy.optimize import minimize  # slow to import, and most commands never need it
    from scipy.special import expit, log_expit

    games, won, squares = (each[pairs] for each in payoffs.sums[:3])
    handicap = math.log(len(payoffs.spec.sides) - 1)

    def weighted(weights: np.ndarray) -> np.ndarray:
        return design.T @ (weights[:, None] * design)

    def model(ratings: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By pair the log odds and the penalty's extra games, and the Fisher information."""
        odds = design @ ratings - handicap
        variances = games * expit(odds) * expit(-odds)
        information = weighted(variances)
        leverage = np.sum(design @ np.linalg.pinv(information, hermitian=True) * design, axis=1)
        return odds, variances * leverage, information

    def cost(ratings: np.ndarray) -> tuple[float, np.ndarray]:
        odds, extra, information = model(ratings)
        likelihood = won @ log_expit(odds) + (games - won) @ log_expit(-odds)
        surplus = won + extra / 2 - (games + extra) * expit(odds)
        return -likelihood - np.linalg.slogdet(information)[1] / 2, -design.T @ surplus

    start = np.zeros(design.shape[1])
    fitted = minimize(cost, start, jac=True, hess=lambda at: model(at)[2], method="trust-exact").x
    # The sandwich estimate uses the observed variance, which draws make smaller than a binomial's.
    odds, extra, _ = model(fitted)
    games, won, squares, chance = games + extra, won + extra / 2, squares + extra / 2, expit(odds)
    bread = np.linalg.inv(weighted(games * chance * (1 - chance)))
    covariance = bread @ weighted(squares - 2 * chance * won + games * chance**2) @ bread
    return Ratings(ELO * fitted, ELO**2 * covariance)


def find_circles(table: Estimate, par: float) -> list[tuple[int, int, int]]:
    """Each (a, b, c) where a clearly beats b, b beats c, and c beats a; the clearest first."""
    lead = np.nan_to_num((table.means - par) / np.maximum(table.errors, 1e-100))
    # With more than two sides, each of a pair may do well among copies of the other.
    lead = np.where(lead > lead.T, lead, 0)
    weakest = np.minimum(np.minimum(lead[:, :, None], lead[None]), lead.T[:, None])
    found = [(a, b, c) for a, b, c in np.argwhere(weakest > _CLEAR).tolist() if a < min(b, c)]
    return sorted(found, key=lambda circle: -weakest[circle])
