"""Windows' rules, imitated."""

from pathlib import Path

import pytest

from sparring.core import errors
from sparring.store import atomic


@pytest.mark.parametrize(
    ("method", "change", "left"),
    [
        ("replace", lambda path: atomic.write_atomic(path, b"new"), [b"new"]),
        ("unlink", atomic.remove, []),
    ],
)
def test_a_file_that_a_reader_has_open_is_changed_once_it_is_closed(
    tmp_path, monkeypatch, method, change, left
):
    (tmp_path / "file").write_bytes(b"old")
    real, pauses = getattr(Path, method), []

    def refused_twice(*arguments, **keywords):
        if len(pauses) < 2:
            raise PermissionError(13, "Access is denied")
        return real(*arguments, **keywords)

    monkeypatch.setattr(atomic, "_WINDOWS", True)
    monkeypatch.setattr(atomic.time, "sleep", pauses.append)
    monkeypatch.setattr(Path, method, refused_twice)
    change(tmp_path / "file")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == left


@pytest.mark.parametrize(
    ("folder", "shown"),
    [
        (r"runs\hex", r"runs\hex"),
        (r"C:\My runs\a&b", r'"C:\My runs\a&b"'),
        ("my runs\\", '"my runs\\\\"'),
    ],
)
def test_a_command_is_quoted_for_the_windows_shells(monkeypatch, folder, shown):
    monkeypatch.setattr(errors, "_WINDOWS", True)
    assert errors.command("resume", folder) == f"sparring resume {shown}"
