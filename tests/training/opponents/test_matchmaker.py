import collections

import numpy as np
import pytest

from sparring.agents.weights import PolicySpec
from sparring.config.schema import RunConfig
from sparring.rollout.collector import EpisodeStats
from sparring.training.opponents.matchmaker import Matchmaker
from tests.probes import RepeatedTurns


def league_of(folder, snapshots, members=1, **league):
    config = RunConfig(env={"id": "probe"}, league=league, population={"size": members})
    matchmaker = Matchmaker(
        config, PolicySpec(spec=RepeatedTurns.spec, network=config.network), folder
    )
    for index in range(snapshots):
        matchmaker.add({"w": np.array(index)})
    return matchmaker


def episode_stats(games, scores):
    return EpisodeStats(0, 0, np.array(games), *[np.array(scores)] * 3, 0)


def on_offer(matchmaker):
    return matchmaker.occupants[0, matchmaker.offered[0]].tolist()


def test_opponents_come_from_the_whole_archive_whatever_is_cached(tmp_path):
    matchmaker, drawn = league_of(tmp_path, 20, sampler="fsp", cache=2), collections.Counter()
    for round in range(1000):
        matchmaker.draw(round)
        assert matchmaker.weights(19)["w"] == 19
        drawn.update(on_offer(matchmaker))
    assert len(drawn) == 20 and 150 < min(drawn.values()) <= max(drawn.values()) < 250


def test_an_opponent_in_play_outlives_its_turn_for_eviction_and_gets_its_result(tmp_path):
    matchmaker = league_of(tmp_path, 1, capacity=2, opponents=1, eviction="oldest")
    matchmaker.draw(0)
    matchmaker.mark_in_play([[True, False]])
    for _ in range(2):
        matchmaker.add({})
    assert matchmaker.roster.ids == [0, 2]
    matchmaker.draw(1)
    assert matchmaker.occupants[0, 0] == 0 and matchmaker.offered.tolist() == [[1]]
    assert matchmaker.record(0, episode_stats([3, 0], [3, 0])) == {0: {"games": 3, "score": 1}}
    matchmaker.mark_in_play([[False, False]])
    matchmaker.add({})
    assert matchmaker.roster.ids == [2, 3]


def test_no_slot_in_play_is_ever_refilled_and_new_games_always_have_opponents(tmp_path):
    matchmaker, rng = league_of(tmp_path, 50, sampler="fsp", opponents=3), np.random.default_rng(0)
    matchmaker.draw(0)
    for round in range(1, 300):
        before = matchmaker.occupants.copy()
        held = (before >= 0) & (rng.random((1, 6)) < 0.8)
        matchmaker.mark_in_play(held)
        matchmaker.draw(round)
        np.testing.assert_array_equal(matchmaker.occupants[held], before[held])
        assert min(on_offer(matchmaker)) >= 0 and len(set(matchmaker.offered[0])) == 3


def test_games_that_start_again_keep_their_opponents(tmp_path):
    matchmaker = league_of(tmp_path, 50, sampler="fsp", opponents=2)
    matchmaker.draw(0)
    offered = on_offer(matchmaker)
    matchmaker.restart(np.array([True]))
    matchmaker.draw(1)
    assert matchmaker.occupants[0, :2].tolist() == offered


def test_each_member_has_its_own_results_with_par_at_a_half(tmp_path):
    matchmaker = league_of(tmp_path, 1, members=2, sampler="plr", opponents=1)
    matchmaker.draw(0)
    matchmaker.record(0, episode_stats([6, 0], [6, 0]))
    matchmaker.record(1, episode_stats([6, 0], [2, 0]))
    stats = [matchmaker.roster.stats(member) for member in (0, 1)]
    assert [(each.win_rate[0], each.priority[0]) for each in stats] == [(1, 0), (0.5, 0.5)]


def chances_by_regret(folder, sampler, scale):
    """Of three partners, with which a member's regrets are 0, 1 and 4 times `scale`."""
    spec = RepeatedTurns.spec.model_copy(update={"kind": "cooperative"})
    config = RunConfig(env={"id": "probe"}, league={"sampler": sampler, "staleness": 0})
    matchmaker = Matchmaker(config, PolicySpec(spec=spec, network=config.network), folder)
    for mean_return in (5, 4, 1):
        partner = matchmaker.add({})
        matchmaker.regret.with_itself[partner] = 5 * scale
        matchmaker.regret.record(0, partner, mean_return * scale, 1)
    matchmaker.prioritise_by_regret()
    return matchmaker.roster.probabilities()


@pytest.mark.parametrize("scale", [0.001, 1, 1000])
@pytest.mark.parametrize(
    ("sampler", "weights"), [("softmax", np.exp([0, 0.25, 1])), ("plr", np.array([0, 1, 4]))]
)
def test_partners_are_drawn_alike_at_any_scale_of_reward(tmp_path, sampler, weights, scale):
    chances = chances_by_regret(tmp_path, sampler, scale)
    assert chances == pytest.approx(weights / weights.sum(), abs=1e-5)
