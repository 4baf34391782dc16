"""The programs that one command keeps for the next."""

import os
import shutil
import subprocess
import sys
import types
from pathlib import Path

import jax
import pytest

from sparring.cli import compile_cache
from sparring.cli.compile_cache import enable_cache, machine
from tests import runs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME is Linux's")


@pytest.fixture
def unset(tmp_path, monkeypatch):
    """JAX's cache as a new user has it. Gives the folder that the command would use."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    before = {name: value for name, value in jax.config.values.items() if "_cache" in name}
    jax.config.update("jax_compilation_cache_dir", None)
    jax.config.update("jax_enable_compilation_cache", True)
    yield tmp_path / "cache" / "sparring"
    for name, value in before.items():
        if jax.config.values[name] != value:
            jax.config.update(name, value)


@pytest.mark.slow
def test_a_second_start_compiles_only_what_was_damaged_and_trains_the_same(tmp_path):
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    del environment["JAX_COMPILATION_CACHE_DIR"]
    del environment["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"]
    settings = [f"{key}={value}" for key, value in runs.TINY.items()]

    def train(out, *flags):
        """When each entry was written."""
        command = [sys.executable, "-m", "sparring", "train", "tic_tac_toe", *settings, *flags]
        done = subprocess.run(
            [*command, "--out", tmp_path / out], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert all("steps/s" in line for line in done.stderr.splitlines()[2:]), done.stderr
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/*/*/*-cache")}

    first = train("first", "--steps", "128")
    assert len(first) >= 3
    assert train("other", "--minutes", "0.001", "--seed", "1") == first
    unfinished, damaged = sorted(first, key=lambda path: path.stat().st_size)[:2]
    for entry in (unfinished, damaged):
        os.truncate(entry, entry.stat().st_size // 2)
    Path(str(unfinished).removesuffix("cache") + "atime").unlink()  # as a kill leaves it
    first[damaged] = damaged.stat().st_mtime_ns  # JAX compiles this one, and leaves the file
    again = train("again", "--steps", "128")
    assert {path for path in again if again[path] != first.get(path)} == {unfinished}
    runs.assert_same_run(tmp_path / "first", tmp_path / "again")


def test_another_kind_of_machine_has_a_folder_of_its_own(unset, monkeypatch):
    for kind in ("one", "other", "one"):
        monkeypatch.setattr(compile_cache, "machine", kind.upper)
        jax.config.update("jax_compilation_cache_dir", None)
        enable_cache()
    assert len(list(unset.iterdir())) == 2


def test_a_machine_is_known_by_its_instructions_and_not_its_clock(monkeypatch):
    monkeypatch.setattr("sparring.cli.compile_cache.core_count", lambda: 2)

    def described(flags, megahertz):
        text = f"processor\t: 0\ncpu MHz\t\t: {megahertz}\nflags\t\t: {flags}\n\nprocessor\t: 1\n"
        monkeypatch.setattr(Path, "read_text", lambda path: text)
        return machine()

    assert described("avx2", 800) == described("avx2", 3000) != described("avx2 avx512f", 3000)


def test_the_last_of_a_disk_is_left_to_the_run(unset, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: types.SimpleNamespace(free=10**6))
    enable_cache()
    assert jax.config.jax_compilation_cache_dir is None


@pytest.mark.parametrize("asked, limit", [(-1, compile_cache.MOST_BYTES), (1000, 1000)])
def test_the_folder_is_private_and_capped(unset, asked, limit):
    jax.config.update("jax_compilation_cache_max_size", asked)
    enable_cache()
    folder = Path(jax.config.jax_compilation_cache_dir)
    assert folder.parent == unset
    assert {each.stat().st_mode & 0o777 for each in (folder, unset)} == {0o700}
    assert jax.config.jax_compilation_cache_max_size == limit


@pytest.mark.parametrize(
    "name, value", [("jax_compilation_cache_dir", "mine"), ("jax_enable_compilation_cache", False)]
)
def test_the_users_own_settings_win(unset, name, value):
    jax.config.update(name, value)
    before = dict(jax.config.values)
    enable_cache()
    assert jax.config.values == before and not unset.exists()


@pytest.mark.parametrize("problem", ["open to all", "another's", "cannot be made"])
def test_there_is_no_cache_where_there_is_no_private_folder(unset, monkeypatch, problem):
    if problem == "cannot be made":
        unset.parent.write_text("a file")
    elif problem == "another's":
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    else:
        unset.mkdir(parents=True)
        unset.chmod(0o777)
    enable_cache()
    assert jax.config.jax_compilation_cache_dir is None
