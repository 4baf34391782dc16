import numpy as np
import pytest

from sparring.league import League
from tests.full_disk import CAUSE, contents, full_at, no_file_over


@pytest.fixture
def league(tmp_path):
    league = League(tmp_path, capacity=1)
    league.record(league.add({"w": np.zeros(3)}), 1.0)
    return league


def test_an_add_that_finds_no_room_in_the_journal_is_undone(league):
    for _ in range(100):  # so that the journal is longer than a snapshot
        league.record(0, 1.0)
    before, (journal,) = contents(league.folder), league.folder.glob("journal-*")
    with pytest.raises(OSError, match=journal.name), no_file_over(journal.stat().st_size):
        league.add({"w": np.ones(3)})
    assert (league.ids, contents(league.folder)) == ([0], before)


def test_a_full_disk_during_add_evicts_nothing(league):
    before, pattern = contents(league.folder), "snapshot-*"
    with full_at(league.folder, pattern) as failure, pytest.raises(OSError, match=CAUSE) as caught:
        league.add({"w": np.ones(3)})
    assert caught.value.filename == str(failure.path)
    assert (league.ids, contents(league.folder)) == ([0], before)
    assert league.get(league.add({"w": np.ones(3)}))["w"].all() and league.ids == [1]


def test_a_result_that_finds_no_room_in_the_journal_is_not_counted(league):
    (journal,) = league.folder.glob("journal-*")
    with pytest.raises(OSError, match=journal.name), no_file_over(journal.stat().st_size + 10):
        league.record(0, 0.0)
    league.record(0, 0.5)
    for reader in (league, League(league.folder)):
        assert (reader.stats()[0]["games"], reader.stats()[0]["win_rate"]) == (2, 0.75)
