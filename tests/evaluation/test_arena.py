import jax
import numpy as np
import pytest

from sparring.agents.weights import PolicySpec
from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.config import EvalConfig
from sparring.evaluation.final import choose_champion
from sparring.evaluation.ladder import Ladder
from sparring.evaluation.outcome import Outcome
from sparring.evaluation.round_robin import Entrant, play_round_robin
from sparring.nets.config import NetworkConfig
from sparring.players import RANDOM, NetworkPlayer
from sparring.rollout.runtime import EnvRuntime
from tests.probes import ConstantReward, QuickWinSlowLoss, RepeatedTurns, Scripted

POLICY_SPEC = PolicySpec(spec=RepeatedTurns.spec, network=NetworkConfig(hidden=(7,)))


def expert(skill):
    """Prefers the best move of `RepeatedTurns` by `skill` logits."""
    weights = {
        "player/normaliser/moments/obs/deviation": np.ones(7, "f4"),
        "player/actor/trunk/layers/0/weight": np.eye(7, dtype="f4"),
        "player/actor/head/weight": skill * np.eye(3, dtype="f4")[np.arange(7) % 3],
    }
    return NetworkPlayer.of(POLICY_SPEC, POLICY_SPEC.zeros() | weights)


@pytest.fixture(scope="module")
def arena():
    return Arena(EnvRuntime(RepeatedTurns()), jax.devices())


def outcome_of(scores):
    return Outcome(np.zeros(len(scores)), np.array(scores, float), np.array(scores, float))


def test_exactly_the_games_asked_for_are_played_and_short_ones_count_no_more():
    arena = Arena(EnvRuntime(QuickWinSlowLoss()), jax.devices())
    (outcome,) = arena.play([Match(RANDOM, RANDOM, 1001, (0,))])
    assert [outcome.on_side(side).games for side in (0, 1)] == [501, 500]
    assert outcome.on_side(0).score == pytest.approx(0.5, abs=0.06)


def test_the_whole_return_decides_not_the_last_reward():
    arena = Arena(EnvRuntime(Scripted([(0, [5, 0]), (1, [-1, 1])])), jax.devices())
    (outcome,) = arena.play([Match(RANDOM, RANDOM, 2, (0,))])
    assert (outcome.scores.tolist(), outcome.returns.tolist()) == ([1, 0], [4, 1])


def test_an_endless_game_is_cut_at_the_step_limit_and_has_no_result():
    arena = Arena(
        EnvRuntime(ConstantReward(length=10**9, truncate=True)), jax.devices(), max_steps=30
    )
    (outcome,) = arena.play([Match(RANDOM, RANDOM, 1000, (0,))])
    assert (outcome.games, outcome.cut) == (0, 1000) and np.isnan(outcome.mean_return)
    assert arena.steps <= 30 * arena.num_envs * len(jax.devices())


def test_best_play_earns_its_known_return_and_greedy_play_is_best_play(arena):
    players = [expert(99), expert(0.01).at_temperature(0), expert(0.01)]
    best, greedy, sampled = arena.play([Match(each, RANDOM, 3000, (0,)) for each in players])
    assert best.return_interval[0] < 4 / 3 < best.return_interval[1]
    np.testing.assert_array_equal(greedy.returns, best.returns)
    assert sampled.score == pytest.approx(1 / 3, abs=0.03)


def test_copies_score_the_same_on_any_number_of_devices(arena):
    match = Match(expert(1), expert(2), 200, (0,))
    one, copy = arena.play([match, match])
    (alone,) = Arena(EnvRuntime(RepeatedTurns()), jax.devices()[:1]).play([match])
    assert one.scores.tolist() == copy.scores.tolist() == alone.scores.tolist()


def test_two_copies_and_a_third_player_leave_the_copies_level(arena):
    entrants = [Entrant("a", expert(1)), Entrant("third", expert(3)), Entrant("b", expert(1))]
    matches = play_round_robin(arena, "probe", entrants, 30, 0)["matches"]
    score = {(each["agent"], each["others"]): each["score"] for each in matches}
    assert score["a", "third"] == score["b", "third"] < score["third", "a"] == score["third", "b"]
    assert score["a", "b"] == score["b", "a"]


def test_wilsons_interval_has_its_textbook_values():
    assert outcome_of([1] * 8 + [0] * 2).score_interval == pytest.approx((0.490, 0.943), abs=1e-3)
    assert outcome_of([1] * 10).score_interval == pytest.approx((0.722, 1), abs=1e-3)


def test_members_meet_one_panel_and_a_clear_winner_becomes_an_anchor(arena):
    ladder = Ladder(arena, POLICY_SPEC, EvalConfig(games=600))
    members = [expert(skill).weights for skill in (0, 2, 2, 99)]
    weak, middle, twin, strong = ladder.measure(members, (0,))
    assert middle == twin
    assert abs(weak.rating) < 40 < middle.rating < strong.rating
    (again,) = ladder.measure(members[3:], (1,))
    assert len(ladder.state()[1]["steps"]) == 2
    assert again.rating == pytest.approx(strong.rating, abs=40)
    assert again.fitness < strong.fitness


def test_the_champion_is_the_best_finalist_but_an_older_one_must_be_clearly_so(arena):
    assert choose_champion(arena, [expert(0), expert(3), expert(1)], 3, 300, (0,)) == 1
    assert choose_champion(arena, [expert(0), expert(3)], 1, 300, (0,)) == 1
    assert choose_champion(arena, [expert(1), expert(1.05)], 1, 300, (0,)) == 0
