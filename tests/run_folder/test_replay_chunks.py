"""The replay in checkpoints."""

import numpy as np
import pytest

from sparring.runs import checkpoints
from sparring.runs import replay_chunks as chunks
from sparring.runs.checkpoints import Checkpoints

REPLAY = "members/learners/player/replay"


@pytest.fixture(autouse=True)
def chunks_of_ten_rows(monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_BYTES", 10 * 5)


def state(written):
    """Two members' rings of 35 rows."""
    obs = np.zeros((2, 35), np.float32)
    for serial in range(written):
        obs[:, serial % 35] = serial + 1, -serial - 1
    return {
        "members/weights": np.full(2, written),
        f"{REPLAY}/ring/size": np.full(2, min(written, 35)),
        f"{REPLAY}/ring/slots/obs": obs,
        f"{REPLAY}/ring/slots/odd": obs % 2 == 1,
        f"{REPLAY}/ring/slots/memory": np.zeros((2, 35, 0), np.float32),
    }


def save(store, written):
    clock = {"unit": "steps", "budget": 1, "round": written}
    meta = {"clock": clock, "snapshots": [], "champion": None, "fixed": {}, "finished": False}
    meta |= {"logs": {"metrics": 0, "lineage": 0}, "together": [0]}
    store.write(written, state(written), meta)


def files(folder):
    return {path: path.stat().st_ino for path in folder.glob("replay/*")}


def assert_holds(checkpoint, written):
    np.testing.assert_equal(checkpoint.arrays, state(written))


def test_only_changed_chunks_are_written_and_only_needed_ones_are_kept(tmp_path):
    store = Checkpoints(tmp_path)
    save(store, 22)
    before = files(tmp_path)
    assert len(before) == 2 * 3
    save(store, 25)
    assert before.items() < files(tmp_path).items() and len(files(tmp_path)) == 2 * 4
    for written in range(26, 100, 7):
        save(store, written)
    newer, older = Checkpoints(tmp_path).readable(pytest.fail)
    assert_holds(newer, 96)
    assert_holds(older, 89)
    assert len(files(tmp_path)) == 2 * (4 + 2)


def test_a_kill_after_the_chunks_leaves_the_checkpoint_before(tmp_path, monkeypatch):
    store = Checkpoints(tmp_path)
    save(store, 22)
    before = files(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(checkpoints, "write_tensors", lambda *_: 1 / 0)
        save(store, 50)
    store = Checkpoints(tmp_path)
    (found,) = store.readable(pytest.fail)
    assert_holds(found, 22)
    store.roll_back(found)
    assert files(tmp_path) == before


@pytest.mark.parametrize("shared", [False, True])
def test_a_damaged_chunk_costs_a_checkpoint_or_at_worst_the_replay(tmp_path, shared):
    store, notes = Checkpoints(tmp_path), []
    save(store, 20)
    before = set(files(tmp_path))
    save(store, 25)
    victim = min(before if shared else set(files(tmp_path)) - before)
    victim.write_bytes(victim.read_bytes()[:-1])
    store = Checkpoints(tmp_path)
    (found,) = store.readable(notes.append)
    assert victim.name in notes[0] and ("empty replay" in notes[0]) == shared
    expected = state(0) | {"members/weights": np.full(2, 25)} if shared else state(20)
    np.testing.assert_equal(found.arrays, expected)
    store.roll_back(found)
    save(store, 25)  # the same chunk again
    assert_holds(Checkpoints(tmp_path).readable(pytest.fail)[0], 25)
