import numpy as np
import pytest

from sparring import UsageError
from sparring.config.reading import mapping_layer
from sparring.config.resolve import resolve, source_layer
from sparring.league import League, Sampler, Stats
from sparring.pool import Pool
from tests.manual.pages import ROOT

EVEN = f"{ROOT}/examples/own_parts/even.py:even"
WEIGHTS, SCORES, EXPECTED = {"w": np.zeros(1)}, [0.5, 1.0], [26 / 27, 1 / 27]

hardest = Sampler(lambda stats, options, xp: 1 - stats.win_rate, needs_wins=True)


def resolved(settings):
    return resolve([source_layer("tests.probes:RepeatedTurns"), mapping_layer(settings)]).config


def test_an_own_sampler_serves_a_league_and_a_pool(tmp_path):
    with League(tmp_path, sampler=EVEN) as league:
        league.record([league.add(WEIGHTS), league.add(WEIGHTS)], SCORES)
        assert list(league.probabilities().values()) == pytest.approx(EXPECTED)
    pool = Pool.empty(WEIGHTS, capacity=2, sampler=EVEN).add(WEIGHTS).add(WEIGHTS)
    assert pool.record(np.arange(2), np.array(SCORES)).probabilities() == pytest.approx(EXPECTED)


def test_a_league_has_an_own_sampler_only_for_those_who_pass_it(tmp_path):
    with League(tmp_path, sampler=hardest) as league:
        league.record([league.add(WEIGHTS), league.add(WEIGHTS)], SCORES)
        other = League(tmp_path, capacity=7)  # which writes the settings anew
        with other, pytest.raises(UsageError, match=r"League\(folder, sampler=hardest\)"):
            other.sample()
        assert list(league.probabilities().values()) == [1, 0]


def test_a_sampler_that_needs_wins_is_refused_in_a_cooperative_game():
    assert resolved({"league.sampler": hardest}).league.sampler == f"{__file__}:hardest"
    with pytest.raises(UsageError, match="hardest needs wins and losses"):
        resolved({"league.sampler": hardest, "env.kind": "cooperative"})


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (lambda stats, options, xp: xp.ones(3), r"shape \(4,\), returned shape \(3,\)"),
        (lambda stats, options, xp: 1.0, "returned a float"),
        (lambda stats, options, xp: stats.win_rate - 1, "gave the weight -0.5"),
        (lambda stats: 1, r"\(stats, options, xp\).*raised TypeError"),
        ("even", "choose from self, .*; or name your own as FILE.py:NAME"),
    ],
)
def test_a_broken_sampler_is_refused_when_the_config_is_read(sampler, message):
    with pytest.raises(UsageError, match=message):
        resolved({"league.sampler": sampler})


def test_editing_a_samplers_file_changes_only_the_next_run(tmp_path):
    file, code = tmp_path / "mine.py", "def flat(stats, options, xp):\n    return stats.age + {}\n"

    def weight(league):
        return league.chosen(Stats(*np.zeros((4, 1))), league, np)

    file.write_text(code.format(1))
    running = resolved({"league.sampler": f"{file}:flat"}).league
    file.write_text(code.format(22))
    assert weight(running) == 1
    assert weight(resolved({"league.sampler": f"{file}:flat"}).league) == 22
