import itertools

import jax
import numpy as np
import pytest

from benchmarks.ratings import FIELDS, game_of, measure
from sparring.evaluation.arena import Arena
from sparring.evaluation.outcome import Outcome
from sparring.evaluation.pairings import table_pairs
from sparring.evaluation.payoffs import Payoffs, fill
from sparring.evaluation.ratings import find_circles, fit_ratings
from sparring.league import nash_mixture
from sparring.players import RANDOM
from sparring.rollout.runtime import EnvRuntime
from tests.circular import RockPaperScissors, always
from tests.probes import ConstantReward, RepeatedTurns


def table_of(games, players, sides=2):
    payoffs = Payoffs.empty(players, game_of(sides))
    for agent, others, scores in games:
        payoffs.record(agent, others, Outcome(*[np.array(scores, float)] * 3))
    return payoffs


def test_three_wins_in_four_are_191_points_with_the_textbook_interval():
    ratings = fit_ratings(table_of([(1, 0, [1, 1, 1, 0] * 1000)], 2))
    assert ratings.values == pytest.approx([0, 400 * np.log10(3)], abs=0.1)
    error = 400 / np.log(10) / np.sqrt(4000 * 0.75 * 0.25)
    assert ratings.margin(1) == pytest.approx(1.96 * error, rel=1e-3)


def test_par_among_three_sides_is_no_lead():
    ratings = fit_ratings(table_of([(1, 0, [1, 0, 0] * 1000), (0, 1, [1, 0, 0] * 1000)], 2, 3))
    assert ratings.values[1] == pytest.approx(0, abs=0.01)


def test_an_unbeaten_player_has_a_finite_rating():
    sweep = np.ones(10)
    ratings = fit_ratings(table_of([(1, 0, sweep)], 2))
    assert ratings.values[1] == pytest.approx(400 * np.log10(21), abs=0.1)


def test_a_long_chain_of_sweeps_is_finite_and_in_order():
    sweeps = [(b, a, np.ones(512)) for a, b in itertools.combinations(range(24), 2)]
    ratings = fit_ratings(table_of(sweeps, 24))
    assert (np.diff(ratings.values) > 1000).all() and np.isfinite(ratings.covariance).all()


def test_the_order_of_games_and_of_players_changes_nothing():
    rng = np.random.default_rng(0)
    games = [(*pair, rng.choice([0, 0.5, 1], 20)) for pair in itertools.combinations(range(5), 2)]
    ratings = fit_ratings(table_of(games, 5)).values
    assert fit_ratings(table_of(games[::-1], 5)).values.tolist() == ratings.tolist()
    order = [3, 0, 4, 2, 1]
    shuffled = fit_ratings(table_of(games, 5).among(order)).values
    assert shuffled == pytest.approx(ratings[order] - ratings[3], abs=0.01)


@pytest.mark.parametrize("field", ["few games", "many sweeps", "many draws", "four sides"])
def test_intervals_cover_the_truth_and_a_true_ranking_has_no_circle(field):
    covered, circular = measure(FIELDS[field], 100, 50)
    assert 0.9 <= covered <= 0.99 and circular == 0


def test_where_stakes_vary_a_rating_is_the_net_return_and_its_interval_covers_it():
    spec, rng = RockPaperScissors(rock=2).spec, np.random.default_rng(0)
    truth, covered = np.array([0, 1.5, -0.5, 2]), []
    for _ in range(200):
        payoffs = Payoffs.empty(4, spec)
        for a, b in table_pairs(spec, 4):
            gains = rng.normal(truth[a] - truth[b], 3, 200)
            payoffs.record(a, b, Outcome(np.zeros(200), 1.0 * (gains < 0), gains, gains))
        ratings = fit_ratings(payoffs)
        covered += [abs(ratings.values[at] - truth[at]) < ratings.margin(at) for at in (1, 2, 3)]
    assert 0.92 < np.mean(covered) < 0.98


def test_copies_of_a_game_make_no_rating_surer():
    scores = np.array([1.0, 1, 1, 0])
    once, often = table_of([(1, 0, scores)], 2), table_of([], 2)
    often.record(1, 0, Outcome(*[scores.repeat(50)] * 3, labels=np.arange(4).repeat(50)))
    assert often.games[1, 0] == 200
    assert often.scores.errors == pytest.approx(once.scores.errors)
    assert fit_ratings(often).margin(1) == pytest.approx(fit_ratings(once).margin(1))


def test_a_player_whose_games_were_all_cut_has_no_rating():
    payoffs = table_of([(1, 0, [1, 1, 0, np.nan]), (2, 0, [np.nan] * 4), (2, 1, [np.nan])], 3)
    assert np.isnan(fit_ratings(payoffs).values).tolist() == [False, False, True]
    assert (payoffs.scores.means[1, 0], payoffs.total(payoffs.cut)) == (pytest.approx(2 / 3), 6)


def test_rock_paper_scissors_is_a_circle_whose_ratings_and_mixture_follow_the_stakes():
    arena = Arena(EnvRuntime(RockPaperScissors(rock=2)), jax.devices()[:1], num_envs=8)
    players, payoffs = list(map(always, range(3))), Payoffs.empty(3, arena.spec)
    fill(payoffs, arena, players, 17, (0,))
    assert payoffs.games.tolist() == (16 * (1 - np.eye(3))).tolist()
    assert payoffs.scores.means.tolist() == [[0.5, 0, 1], [1, 0.5, 0], [0, 1, 0.5]]
    assert fit_ratings(payoffs).values == pytest.approx([0, -1 / 3, -2 / 3])
    assert find_circles(payoffs.scores, 0.5) == [(0, 2, 1)]
    assert nash_mixture(payoffs.scores.means) == pytest.approx([1 / 3] * 3)
    assert nash_mixture(payoffs.for_nash) == pytest.approx([0.25, 0.5, 0.25])

    played, payoffs = arena.games, payoffs.among(range(3), newcomers=1)
    fill(payoffs, arena, [*players, RANDOM], 16, (0,))
    assert arena.games - played == 3 * 16


def test_each_kind_of_game_has_the_matches_that_its_table_needs():
    partners = RockPaperScissors.spec.model_copy(update={"kind": "cooperative"})
    assert table_pairs(RockPaperScissors.spec, 2) == [(0, 1)]
    assert table_pairs(RepeatedTurns.spec, 2) == [(0, 1), (1, 0)]
    assert table_pairs(partners, 2) == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert table_pairs(ConstantReward().spec, 2) == [(0, 0), (1, 1)]
