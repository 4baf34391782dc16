"""The verdict on made-up tournaments."""

from types import SimpleNamespace

import numpy as np
import pytest

from sparring.evaluation.config import EvalConfig
from sparring.evaluation.outcome import Outcome
from sparring.evaluation.pairings import table_pairs
from sparring.evaluation.payoffs import Payoffs
from sparring.players import RANDOM
from sparring.report.participants import Participant
from sparring.report.standings import Standings
from sparring.report.verdict import make_verdict
from tests.circular import RockPaperScissors

CONTEST = RockPaperScissors.spec
PARTNERS = CONTEST.model_copy(update={"kind": "cooperative"})


def verdict_on(sizes, play, spec=CONTEST, sampler="self"):
    """Player 0 is random, and each run has `sizes[run]` players, of which the last is champion."""
    field = [Participant("random", "random", "anchor", RANDOM)]
    for run, size in enumerate(sizes):
        for at in range(size):
            name, part = f"r{run}@{at}", "champion" if at == size - 1 else "snapshot"
            field.append(Participant(name, name, part, RANDOM, run, at, 1000 * at))
    payoffs = Payoffs.empty(len(field), spec)
    for pair in table_pairs(spec, len(field)):
        results = [np.array(each, float) for each in play(*pair)]
        payoffs.record(*pair, Outcome(results[0], results[0], results[-1]))
    settings = {"league.sampler": sampler}
    runs = [
        SimpleNamespace(label=f"r{run}", champion=0, settings=settings) for run in range(len(sizes))
    ]
    return make_verdict(runs, Standings(spec, field, payoffs, EvalConfig()))


def rated(*ratings):
    def play(agent, others):
        return [np.arange(400) < 400 / (1 + 10 ** ((ratings[others] - ratings[agent]) / 400))]

    return play


@pytest.mark.parametrize(
    ("ratings", "headline", "finding"),
    [
        ((0, 0, 200, 400), "plays clearly better", "more training may help"),
        ((0, 0, 400, 405), "plays clearly better", "no clear gain since step 1,000"),
        ((0, 0, 0, 10), "is not clearly better", "no clear gain"),
        ((0, 0, 0, -200), "plays worse", "has weakened"),
    ],
)
def test_a_run_is_judged_against_random_and_its_own_past(ratings, headline, finding):
    verdict = verdict_on([3], rated(*ratings))
    assert headline in verdict.headline and finding in verdict.findings[1]
    assert bool(verdict.warnings) == (ratings[-1] < 0)


def test_a_run_is_called_strongest_only_beyond_its_interval():
    assert verdict_on([1, 1], rated(0, 200, 300)).headline == "r1 is the strongest of 2 runs."
    assert verdict_on([1, 1], rated(0, 200, 205)).headline.startswith("None of these 2")


@pytest.mark.parametrize(
    ("sampler", "ending"), [("self", "=pfsp or nash."), ("pfsp", "=nash."), ("nash", "mixture.")]
)
def test_a_circle_is_named_with_a_sampler_that_the_run_does_not_use(sampler, ending):
    def play(agent, others):
        return [np.full(64, 0.5 if agent == 0 else float(others - agent == 2))]

    (warning,) = verdict_on([3], play, sampler=sampler).warnings
    assert warning.endswith(ending)
    assert "r0@0 beats r0@2, r0@2 beats r0@1, and r0@1 beats r0@0" in warning


def test_a_player_who_wins_few_hands_but_the_big_ones_is_the_better():
    poker = RockPaperScissors(rock=2).spec
    verdict = verdict_on([1], lambda *_: ([1, 1, 1, 0] * 100, [1, 1, 1, -9] * 100), poker)
    assert "plays clearly better" in verdict.headline
    assert "nets 1.50 ± 0.42 against random" in verdict.findings[0]


def test_cut_games_are_counted_and_are_no_draws():
    verdict = verdict_on([1], lambda *_: [[0] * 50 + [np.nan] * 950])
    assert "scores 1.00" in verdict.findings[0] and "950 games were cut" in verdict.warnings[0]


def test_partners_are_judged_by_return_and_by_cross_play():
    def play(agent, others):
        return [0.5, 0.5], np.array([0.1, -0.1]) + (10 * agent if agent == others else 1)

    verdict = verdict_on([1, 1], play, PARTNERS)
    assert verdict.headline == "r1 is the strongest of 2 runs."
    assert "15.00 with themselves, and 1.00 with each other" in verdict.findings[-1]
