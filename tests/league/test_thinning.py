import numpy as np
import pytest

from sparring.config.league import LeagueConfig
from sparring.league.roster import Roster
from sparring.league.settings import SamplerSettings


def after(adds, settings, included=0):
    roster = Roster(settings)
    for number in range(adds):
        roster.add({}, pinned=number < included)
    return roster


@pytest.mark.parametrize("sampler", ["self", "pfsp", "fsp", "window", "plr", "nash"])
def test_106_rounds_at_the_default_capacity_keep_the_first_and_the_newest(sampler):
    ids = after(106, LeagueConfig(sampler=sampler)).ids
    assert len(ids) == 100 and ids[0] == 0 and ids[-50:] == list(range(56, 106))


def test_a_long_runs_league_covers_its_whole_history():
    ids = after(1000, LeagueConfig(capacity=40), included=2).ids
    assert ids[:3] == [0, 1, 2] and ids[-20:] == list(range(980, 1000))
    assert np.diff(ids).max() < 2 * 1000 / 18


@pytest.mark.parametrize("capacity", [1, 4, 10, 11, 16])
def test_the_window_sampler_draws_the_same_snapshots_as_without_thinning(capacity):
    rosters = (
        after(60, kind(sampler="window", capacity=capacity))
        for kind in (LeagueConfig, SamplerSettings)
    )
    thinned, plain = (np.array(each.ids)[each.probabilities() > 0].tolist() for each in rosters)
    assert thinned == plain


def test_eviction_by_priority_still_takes_the_lowest_but_for_the_first():
    roster = after(6, LeagueConfig(sampler="plr", capacity=6))
    roster.set_priority(0, [0, 5], [0.0, 0.1])
    assert roster.add({})[1] == [5]


def test_an_opponent_in_mid_game_stays():
    roster = after(3, LeagueConfig(capacity=3))
    assert roster.add({}, protected=[1])[1] == [2]
    assert roster.add({}, protected=roster.ids)[1] == []


@pytest.mark.parametrize(
    "kind", [SamplerSettings, lambda **own: LeagueConfig(eviction="oldest", **own)]
)
def test_a_public_league_and_a_stated_rule_evict_the_oldest(kind):
    assert after(9, kind(capacity=3)).ids == [6, 7, 8]
