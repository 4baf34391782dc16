import numpy as np
import pytest

from sparring.core.errors import DamagedFileError, UsageError
from sparring.league.archive import Archive


@pytest.fixture
def archive(tmp_path):
    archive = Archive(tmp_path / "league", cache=2)
    for snapshot in range(3):
        archive.write(snapshot, {"w": np.array(snapshot)}, {"steps": snapshot})
    return archive


def test_the_cache_holds_only_the_most_recently_read(archive):
    for snapshot in (0, 1, 0, 2):
        archive.read(snapshot)
    for snapshot in range(3):
        archive.path(snapshot).unlink()
    assert [archive.read(snapshot)["w"] for snapshot in (0, 2)] == [0, 2]
    with pytest.raises(DamagedFileError):
        archive.read(1)


def test_a_snapshot_cannot_be_changed(archive):
    with pytest.raises(UsageError, match="never overwritten"):
        archive.write(0, {}, {})
    with pytest.raises(ValueError, match="read-only"):
        archive.read(0)["w"][...] = 5


def test_after_a_rollback_an_id_gives_its_new_weights(archive):
    archive.read(2)
    (archive.folder / "snapshot-notes.txt").touch()
    archive.keep_only([0])
    assert archive.ids() == [0]
    assert (archive.folder / "snapshot-notes.txt").exists()
    archive.write(2, {"w": np.array(9)}, {"steps": 9})
    assert (archive.read(2)["w"], archive.meta(2)) == (9, {"steps": 9})
