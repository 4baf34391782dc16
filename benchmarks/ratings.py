"""How often a rating's 95% interval covers the truth, on synthetic players of known strength."""

import argparse
import itertools

import numpy as np

from benchmarks.common import report
from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, Role
from sparring.evaluation.outcome import Outcome
from sparring.evaluation.payoffs import Payoffs
from sparring.evaluation.ratings import find_circles, fit_ratings

# Players, the Elo points that they span, games a match, sides, and the most that are drawn.
FIELDS = {
    "a usual report": (17, 800, 256, 2, 0.0),
    "few games": (6, 400, 16, 2, 0.0),
    "many sweeps": (12, 2500, 64, 2, 0.0),
    "many draws": (10, 300, 64, 2, 0.8),
    "four sides": (8, 600, 64, 4, 0.0),
    "equals": (17, 0, 64, 2, 0.0),
}


def game_of(sides):
    view, moves = (ObservationField(shape=(1,)),), ActionSpace(branches=(2,))
    return EnvSpec(roles=(Role(seats=tuple(range(sides)), observation=view, action=moves),))


def tournament(rng, players, span, games, sides, draws):
    """True ratings above player 0, and a round robin drawn from them."""
    truth = np.append(0, rng.uniform(0, span, players - 1))
    payoffs = Payoffs.empty(players, game_of(sides))
    pairs = itertools.combinations if sides == 2 else itertools.permutations
    for agent, others in pairs(range(players), 2):
        score = 1 / (1 + (sides - 1) * 10 ** ((truth[others] - truth[agent]) / 400))
        drawn = 2 * draws * min(score, 1 - score)
        chances = [score - drawn / 2, drawn, 1 - score - drawn / 2]
        scores = rng.choice([1, 0.5, 0], games, p=chances)
        payoffs.record(agent, others, Outcome(np.zeros(games), scores, scores))
    return truth, payoffs


def measure(field, seed, tournaments):
    """The share of intervals that cover the truth, and of tables with a (false) circle."""
    rng, covered, circular = np.random.default_rng(seed), [], []
    for _ in range(tournaments):
        truth, payoffs = tournament(rng, *field)
        ratings = fit_ratings(payoffs)
        misses = np.abs(ratings.values - truth)
        covered += [misses[player] <= ratings.margin(player) for player in range(1, len(truth))]
        circular.append(bool(find_circles(payoffs.scores, payoffs.spec.par)))
    return np.mean(covered), np.mean(circular)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tournaments", type=int, default=100, help="for each field and seed")
    tournaments = parser.parse_args().tournaments
    for name, field in FIELDS.items():
        covered, circular = zip(*(measure(field, s, tournaments) for s in range(5)), strict=True)
        report(f"{name}, covered", covered)
        print(f"{name}, tables with a false circle: {np.mean(circular):.3f}")
