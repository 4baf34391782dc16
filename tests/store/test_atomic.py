import errno
import os
from pathlib import Path

import pytest

from sparring.store.atomic import remove_temporaries, write_atomic


def test_a_full_disk_names_the_file_and_keeps_its_old_contents(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "state"
    write_atomic(path, b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space") as caught:
        write_atomic(path, b"new")
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(path))
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_only_our_own_temporaries_are_removed(tmp_path, monkeypatch):
    theirs = tmp_path / ".notes.sparring-tmp"
    theirs.touch()
    with monkeypatch.context() as killed:
        killed.setattr(Path, "replace", lambda *_: None)
        killed.setattr(Path, "unlink", lambda *_: None)
        write_atomic(tmp_path / "state", b"data")
    assert len(list(tmp_path.iterdir())) == 2
    remove_temporaries(tmp_path)
    assert len(list(tmp_path.iterdir())) == 1
    assert theirs.exists()
