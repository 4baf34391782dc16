"""What an add costs, what it survives, and what it leaves alone."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.league import League, shared
from sparring.league.archive import Archive
from sparring.league.index import index_path, write_index
from sparring.league.roster import Roster
from sparring.league.settings import SamplerSettings
from sparring.store.tensors import read_version

STORED = Path(__file__).parents[1] / "stored"


def league_of(folder, count):
    """Only its index: an add reads no other snapshot."""
    settings = SamplerSettings(capacity=count)
    one = Roster(settings)
    one.add({})
    arrays, meta = one.state()
    arrays = {name: each.repeat(count, int(each.ndim == 2)) for name, each in arrays.items()}
    meta |= {"next_id": count, "snapshots": [{}] * count}
    roster = Roster.restore(settings, arrays | {"ids": np.arange(count)}, meta)
    write_index(folder, roster, read_only=False)
    return League(folder)


def test_an_add_writes_as_little_at_10000_snapshots_as_at_10(tmp_path, monkeypatch):
    written = []
    for count in (10, 10_000):
        league = league_of(tmp_path / str(count), count)
        other, index = League(league.folder), index_path(league.folder).stat()
        with monkeypatch.context() as patch:
            for owner, name in ((Archive, "ids"), (shared, "read_index"), (shared, "write_index")):
                patch.setattr(owner, name, lambda *_, name=name, **__: pytest.fail(name))
            for handle in (league, other) * 2:
                handle.add({"w": np.zeros(3)})
            assert league.ids == other.ids == list(range(4, count + 4))
        written.append(sum(each.stat().st_size for each in league.folder.iterdir()) - index.st_size)
    assert written[0] == written[1] < 4000


def test_a_larger_index_is_rewritten_less_often(tmp_path, monkeypatch):
    monkeypatch.setattr(shared, "_JOURNAL_BYTES", 0)
    league = league_of(tmp_path, 1000)
    before = index_path(tmp_path).read_bytes()
    league.add({}, meta={"notes": "x" * (len(before) // 20)})
    league.add({}, meta={"notes": "x" * (len(before) // 20)})
    assert index_path(tmp_path).read_bytes() == before
    league.add({})
    assert index_path(tmp_path).read_bytes() != before


def test_a_lost_journal_loses_no_snapshot(tmp_path):
    league = League(tmp_path, capacity=3)
    for number in range(8):
        league.add({"n": number}, meta={"n": number}, priority=number)
    next(tmp_path.glob("journal-*")).unlink()
    for handle in (League(tmp_path), league):
        assert [handle.get(id)["n"] for id in handle.ids] == handle.ids == [5, 6, 7]
        assert (handle.meta(6), handle.stats()[6]["priority"]) == ({"n": 6}, 6)
    assert league.add({}) == 8


def test_a_league_spares_the_other_files_in_its_folder(tmp_path):
    names = ("journal-0.log", "journal-2026-01.log", "journal-7.log", "snapshot-best.safetensors")
    theirs = [tmp_path / name for name in (*names, "snapshot-0000001.safetensors")]
    for path in theirs:
        path.write_text("mine\n")
    with League(tmp_path, capacity=1) as league:
        theirs.append(tmp_path / "snapshot-000099.safetensors")
        theirs[-1].write_text("mine\n")
        for _ in range(3):
            league.record(league.add({}), 1)
    assert League(tmp_path).ids == [2]
    assert all(path.read_text() == "mine\n" for path in theirs)


def test_someones_file_named_lock_is_not_emptied(tmp_path):
    (tmp_path / "lock").write_text("mine")
    with pytest.raises(UsageError, match="would be emptied"):
        League(tmp_path)
    assert (tmp_path / "lock").read_text() == "mine"


def test_a_first_version_league_is_raised_before_its_journal_holds_an_add(tmp_path):
    folder = shutil.copytree(STORED / "league-v1", tmp_path / "league")
    league = League(folder)
    assert read_version(index_path(folder), "league") == 1
    league.add({"w": np.zeros(2)})
    assert read_version(index_path(folder), "league") == 2
    assert [each["games"] for each in League(folder).stats().values()] == [0, 1, 0]


def test_a_stored_league_opens_with_the_adds_in_its_journal(tmp_path):
    league = League(shutil.copytree(STORED / "league-v2", tmp_path / "league"))
    assert [league.get(id)["w"].tolist() for id in league.ids] == [[1, 1], [2, 2]]
    assert (league.meta(2), league.stats()[2]["games"]) == ({"step": 2}, 1)
