import errno
import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.data import (
    Batch,
    PrioritizedReplayBuffer,
    ReplayBuffer,
    files,
    keys,
    pad_teams,
    read_batch,
    read_mlagents,
    write_mlagents,
)
from sparring.data.deferred_errors import GuardedStream
from tests.data.rows import assert_same, random_fields

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows.h5"


@pytest.mark.parametrize("rows", [2, 0])
def test_a_batch_reads_back_exactly(path, rows):
    team = pad_teams([{"A": [1, 2], "B": [3, 4]}, {"B": [5, 6]}])
    batch = Batch(
        {
            **random_fields(2, np.random.default_rng(0)),
            "count": [16777217, 1],
            "team": team.values,
            "team.mask": team.mask,
            keys.rewards("a/b"): [np.nan, -np.inf],
            "big-endian": np.array([1, 2], ">i2"),
            "strided": np.array([["a", "bc"], ["d", "e"]]).T,
            "bytes": [b"a", b"\xff\0b"],
            "complex": [1j, 2],
            **{name: [1, len(name)] for name in ("", ".", "..", "%", "/", "#header", "a\0", "é")},
        }
    )[:rows]
    batch.save(path)
    assert_same(Batch.load(path), batch)
    assert_same(read_batch(path), batch)


def test_rows_that_span_many_chunks_read_back_in_order(path, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK_BYTES", 32)
    buffer = ReplayBuffer(101)
    buffer.add(random_fields(150, np.random.default_rng(0)))
    buffer.save(path)
    assert_same(read_batch(path), buffer.all())
    assert_same(ReplayBuffer.load(path).all(), buffer.all())


@pytest.mark.parametrize("kind", [ReplayBuffer, PrioritizedReplayBuffer])
@pytest.mark.parametrize(("capacity", "added"), [(9, 0), (9, 4), (9, 14), (20_000, 25_000)])
def test_a_loaded_buffer_goes_on_as_if_never_saved(path, kind, capacity, added):
    def go_on(buffer, rows, seed):
        rng = np.random.default_rng(seed)
        buffer.add(random_fields(rows, rng))
        batch = buffer.sample(300)
        if "index" in batch:
            buffer.update_priorities(batch["index"], rng.lognormal(0, 3, 300))
        return batch

    buffer = kind(capacity, standardise=True, seed=0)
    if added:
        go_on(buffer, added, 0)
    buffer.save(path)
    loaded = kind.load(path)
    for seed in (1, 2, 3):
        assert_same(go_on(loaded, 2, seed), go_on(buffer, 2, seed))
    assert (loaded.added, loaded.sampled) == (buffer.added, buffer.sampled)


def test_the_wrong_reader_names_the_right_one(path):
    PrioritizedReplayBuffer(3).save(path)
    for read in (Batch.load, ReplayBuffer.load, read_mlagents):
        with pytest.raises(UsageError, match="read_batch"):
            read(path)
    write_mlagents(path, {"done": [1]})
    with pytest.raises(UsageError, match="read_mlagents"):
        Batch.load(path)


@pytest.mark.parametrize(
    "save",
    [Batch({"done": [0]}).save, ReplayBuffer(1).save, lambda to: write_mlagents(to, {"done": [0]})],
)
def test_a_failed_save_keeps_the_old_file_and_leaves_no_other(path, save, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*rows\.h5"):
        save(path)
    assert path.read_bytes() == b"old" and list(path.parent.iterdir()) == [path]


def test_running_out_of_room_in_mid_write_is_an_os_error_that_can_be_survived(path):
    pytest.importorskip("resource")
    code = """
import resource, numpy as np
from sparring.data import Batch
Batch({"obs": [1]}).save("rows.h5")
for limit in (100, 1000, 100_000, 2_000_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        Batch({"obs": np.ones(300_000)}).save("rows.h5")
    except OSError as error:
        print(error.errno, error.filename, len(Batch.load("rows.h5")))
"""
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == f"{errno.EFBIG} rows.h5 1\n" * 4
    assert list(path.parent.iterdir()) == [path]


def test_ctrl_c_at_any_write_ends_the_save_and_keeps_the_old_file(path, monkeypatch):
    def interrupted(sink, name):
        if name == "write" and next(writes) == chosen:
            signal.raise_signal(signal.SIGINT)
        return method(sink, name)

    method, batch = GuardedStream.__getattr__, Batch({"obs": [1, 2], "done": [0, 1]})
    monkeypatch.setattr(GuardedStream, "__getattr__", interrupted)
    writes, chosen = itertools.count(), None
    batch[:1].save(path)
    total = next(writes)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    for chosen in range(total):  # noqa: B007
        writes = itertools.count()
        with pytest.raises(KeyboardInterrupt):
            batch.save(path)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert total > 3 and len(Batch.load(path)) == 1 and list(path.parent.iterdir()) == [path]


MLAGENTS = {
    "continuous_action": np.zeros((2, 0), np.float32),
    "done": np.float32([0, 1]),
    "group_discrete_aaction": np.float32([[[2], [1]], [[0], [1]]]),
    "obs:0": np.float32([[0.5, 1], [2, 3]]),
    "rewards:extrinsic": np.float32([1, -1]),
}


def test_an_mlagents_file_is_read_under_its_own_keys(path):
    with h5py.File(path, "w") as file:
        for name, values in (MLAGENTS | {"memory": []}).items():
            file.create_dataset(name, data=values, dtype="f", compression="gzip")
    assert_same(read_mlagents(path), MLAGENTS)
    assert_same(read_batch(path), MLAGENTS)


def test_an_mlagents_file_is_written_as_gzip_float32_with_no_attributes(path):
    write_mlagents(path, MLAGENTS | {"done": [False, True]})
    with h5py.File(path) as file:
        assert_same({name: file[name][()] for name in file}, MLAGENTS)
        assert {each.compression for each in file.values()} == {"gzip"}
        assert not file.attrs and not any(each.attrs for each in file.values())


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"done": [0], "obs": [1]}, "'obs'"),
        ({"done": [0], "rewards:a/b": [1]}, "a/b"),
        ({"done": [0], "obs:0": [16777217]}, "16777217"),
        ({"group_obs:0": [[1, 2], [3]]}, "pad_teams"),
    ],
)
def test_what_mlagents_could_not_read_back_is_refused_and_leaves_no_file(path, rows, cause):
    with pytest.raises(UsageError, match=cause):
        write_mlagents(path, rows)
    assert not list(path.parent.iterdir())


def test_a_version_1_batch_opens():
    expected = {
        "obs": np.uint8([[1, 2], [3, 255]]),
        "rewards:a/b": np.float32([0.5, -1]),
        "step": np.int64([16777217, 16777218]),
        "terminated": np.array([False, True]),
        "agent": np.array(["red", "blé"]),
    }
    assert_same(Batch.load(STORED / "batch-v1.h5"), expected)


def test_a_version_1_buffer_opens_and_goes_on():
    buffer = ReplayBuffer.load(STORED / "buffer-v1.h5")
    assert (buffer.capacity, buffer.added, buffer.sampled) == (3, 4, 2)
    assert buffer.sample(8)["obs"].tolist() == [4, 3, 4, 2, 4, 2, 3, 2]
    buffer.add({"obs": [5], "terminated": [False]})
    assert_same(
        buffer.all(), {"obs": np.float32([3, 4, 5]), "terminated": np.array([1, 0, 0], bool)}
    )


def test_a_version_1_prioritised_buffer_opens_and_goes_on():
    buffer = PrioritizedReplayBuffer.load(STORED / "prioritised-buffer-v1.h5")
    assert (buffer.alpha, buffer.masses().tolist()) == (0.5, [1, 4, 2])
    assert buffer.sample(8)["obs"].tolist() == [4, 3, 4, 3, 4, 3, 4, 3]
    buffer.add({"obs": [5], "terminated": [False]})
    assert buffer.all()["obs"].tolist() == [3, 4, 5] and buffer.masses().tolist() == [4, 2, 4]
