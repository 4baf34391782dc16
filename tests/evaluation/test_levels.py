"""The choice of levels, among players whose true strength is known."""

import numpy as np
import pytest

from sparring.agents.saved import SavedAgent
from sparring.agents.weights import PolicySpec
from sparring.cli.printouts.levels import level_lines
from sparring.core.errors import UsageError
from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, Role
from sparring.evaluation.levels import OutOfReachError, choose_levels
from sparring.evaluation.outcome import Outcome
from sparring.nets.config import NetworkConfig

BIAS = "player/actor/head/bias"


class Formula:
    """An arena in which skill, in log odds, is the first logit, up to 6."""

    def __init__(self, kind="competitive", luck=0.0, cut=0.0, **facts):
        """`luck` is the share of games that a coin decides, and `cut` of those that never end."""
        role = Role(
            seats=(0, 1),
            observation=(ObservationField(shape=(1,)),),
            action=ActionSpace(branches=(2,)),
        )
        self.spec, self.seeds = EnvSpec(roles=(role,), kind=kind, **facts), []
        self.luck, self.cut = luck, cut

    def agents(self, *skills):
        policy_spec = PolicySpec(spec=self.spec, network=NetworkConfig(hidden=(1,)))
        weights = (policy_spec.zeros() | {BIAS: np.float32([each, 0])} for each in skills)
        return [SavedAgent(policy_spec, each, None) for each in weights]

    def play(self, matches):
        self.seeds.append({match.seed for match in matches})
        return list(map(self._outcome, matches))

    def chance(self, player, other=None):
        lead = skill(player) - (skill(other) if other else 0)
        return self.luck / 2 + (1 - self.luck) / (1 + np.exp(-lead))

    def _outcome(self, match):
        rng = np.random.default_rng(match.seed)
        wins = 1.0 * (rng.random(match.games) < self.chance(match.agent, match.others))
        returns = 2 * wins - 1
        if not self.spec.is_scored:
            returns = rng.normal(skill(match.agent), 0.1, match.games)
        elif self.spec.stakes_vary:  # the better player loses most hands, and wins the large ones
            returns = np.where(rng.random(match.games) < 0.8, -0.1 * returns, 5 * returns)
            wins = 1.0 * (returns > 0)
        unfinished = np.where(rng.random(match.games) < self.cut, np.nan, 0)
        return Outcome(np.zeros(match.games), wins + unfinished, returns + unfinished)


def skill(player):
    return min(player.weights[BIAS][0], 6) if player.snapshot() else 0


def chances(arena, choice):
    return [arena.chance(each.candidate.player) for each in choice.levels]


@pytest.mark.parametrize("kind", ["competitive", "cooperative"])
def test_levels_are_evenly_spaced_from_random_play_to_the_best(kind):
    arena = Formula(kind)
    levels = choose_levels(arena, arena.agents(3, 0.3, 2, 4, 5.5), 1024, seed=0).levels
    assert [skill(each.candidate.player) for each in levels] == pytest.approx([2, 4, 6], abs=0.2)
    assert levels[2].candidate[:2] == (0, 1 / 2)  # colder gains nothing
    expected = 1 / (1 + np.exp(-2)) if kind == "competitive" else 1
    assert [each.outcome.score for each in levels] == pytest.approx([expected] * 3, abs=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_levels_spread_over_the_range_that_a_game_of_luck_allows(seed):
    arena = Formula(luck=0.54)
    choice = choose_levels(arena, arena.agents(6, 0.1, 0.3), 1024, seed)
    assert chances(arena, choice) == pytest.approx([0.577, 0.653, 0.73], abs=0.03)
    assert choice.reach == pytest.approx((0.5, 0.73), abs=0.03)
    for each in choice.levels:
        assert each.lead_interval == pytest.approx(np.subtract(each.outcome.score_interval, 0.5))


@pytest.mark.parametrize(
    ("luck", "asked", "expected"),
    [
        (0.54, {"easy": 0.55}, [0.55, 0.64, 0.73]),
        (0, {"easy": 0.55}, [0.55, 0.953, 0.998]),
        (0, {"medium": 0.7}, [0.6, 0.7, 0.998]),
        (0, {"medium": 0.95}, [0.818, 0.95, 0.998]),
        (0, {"hard": 0.8}, [0.6, 0.7, 0.8]),
        (0, {"easy": 0.6, "medium": 0.65, "hard": 0.9}, [0.6, 0.65, 0.9]),
    ],
)
def test_a_level_has_the_score_asked_for_and_the_others_fit_around_it(luck, asked, expected):
    arena = Formula(luck=luck)
    choice = choose_levels(arena, arena.agents(6), 2048, seed=0, asked=asked)
    assert chances(arena, choice) == pytest.approx(expected, abs=0.02)
    assert choice.levels[2].candidate.source == 0


@pytest.mark.parametrize("asked", [0.4, 0.5, 0.8, 55])
def test_a_score_that_no_level_can_have_is_refused_with_the_range(asked):
    arena = Formula(luck=0.54)
    with pytest.raises(OutOfReachError) as refusal:
        choose_levels(arena, arena.agents(6), 1024, seed=0, asked={"easy": asked})
    assert refusal.value.reach == pytest.approx((0.5, 0.73), abs=0.03)


def test_where_stakes_vary_levels_rise_in_chips_though_they_win_fewer_hands():
    arena = Formula(stakes_vary=True)
    choice = choose_levels(arena, arena.agents(6), 4096, seed=0)
    assert chances(arena, choice) == pytest.approx([0.667, 0.833, 0.998], abs=0.04)
    assert all(each.outcome.score < 0.5 and each.lead_interval[0] > 0 for each in choice.levels)


@pytest.mark.parametrize("kind", ["competitive", "cooperative"])
def test_cut_games_are_counted_and_never_scored(kind):
    arena = Formula(kind, cut=0.5)
    choice = choose_levels(arena, arena.agents(6), 512, seed=0)
    assert choice.cut > 512 and choice.levels[2].outcome.score > 0.8
    with pytest.raises(UsageError, match=r"Raise eval\.max_steps"):
        choose_levels(Formula(kind, cut=1), arena.agents(6), 16, seed=0)


@pytest.mark.parametrize("luck", [0, 0.5])
def test_the_reported_games_had_no_part_in_the_choice(luck):
    arena = Formula(luck=luck)
    choose_levels(arena, arena.agents(3), 64, seed=0)
    *choosing, reported = arena.seeds
    assert len(reported) == 5 and not reported & set().union(*choosing)


@pytest.mark.parametrize(
    ("distinct", "verdict"),
    [
        ((True, True, True), "The three levels are distinct."),
        ((False, True, True), "are distinct; easy is not clearly above random."),
        ((True, True, False), "not give three distinct levels: hard is not clearly above medium."),
    ],
)
def test_the_verdict_names_each_step_that_is_too_small(distinct, verdict):
    names = ("random", "easy", "medium", "hard")
    same = {"snapshot": None, "temperature": 1, "score": 0.6, "ci95": [0, 1], "strength": 0.6}
    levels = [
        {"level": names[at + 1], "against": names[at], "distinct": each, **same}
        for at, each in enumerate(distinct)
    ]
    document = {"env": "go", "measure": "score", "par": 0.5, "games": 16, "reach": [0.5, 0.73]}
    document |= {"expert": None, "no_expert": "The champion has no value."}
    text = "\n".join(
        level_lines("run", document | {"levels": levels, "distinct": all(distinct[1:])})
    )
    assert verdict in text and "from about 0.500 to 0.730" in text
