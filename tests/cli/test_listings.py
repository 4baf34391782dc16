import shlex

import pytest

from sparring.cli.printouts.envs import game_lines
from sparring.cli.printouts.snapshots import describe_league, league_lines
from sparring.core.errors import command
from sparring.envs.catalog import Entry
from sparring.league.roster import Roster
from sparring.league.settings import SamplerSettings


def test_a_missing_library_comes_with_its_install_command():
    lines = game_lines([Entry("gymnax:CartPole-v1", "gymnax", "gymnax", False)], 80)
    assert 'pip install "gymnax' in lines[0]


def test_results_against_a_snapshot_are_pooled_over_members_by_their_games():
    roster = Roster(SamplerSettings(), members=2)
    roster.add({"member": 1, "steps": 2000, "fitness": 12.5})
    roster.add({"source": "old@3"})
    roster.record(0, 0, 1.0, games=3)
    roster.record(1, 0, 0.0, games=1)
    assert [line.split() for line in league_lines(describe_league(roster, 0))[1:3]] == [
        ["0", "1", "2,000", "12.50", "4", "0.75", "champion"],
        ["1", "-", "-", "-", "0", "-", "from", "old@3"],
    ]


@pytest.mark.parametrize(
    ("path", "word"), [("it's $HOME", "it's $HOME"), ("-x", "./-x"), ("random", "./random")]
)
def test_a_suggested_command_names_the_folder_whatever_it_is_called(path, word):
    assert shlex.split(command("eval", path)) == ["sparring", "eval", word]
