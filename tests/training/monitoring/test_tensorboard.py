import struct
import sys

import pytest
from tensorboardX.proto.event_pb2 import Event

from sparring.core.errors import UsageError
from sparring.runs.folder import RunFolder
from sparring.store.lines import Lines
from sparring.training.monitoring.events import Observer
from sparring.training.monitoring.tensorboard import TensorBoardWriter
from tests import runs


def charted(run, member=0):
    """Each event as (step, {tag: value})."""
    (path,) = (run / f"tensorboard/member-{member}").iterdir()
    data, events = path.read_bytes(), []
    while data:
        (length,) = struct.unpack_from("<Q", data)
        events.append(Event.FromString(data[12 : 12 + length]))
        data = data[16 + length :]
    return [(e.step, {v.tag: v.simple_value for v in e.summary.value}) for e in events]


def log(observer, run, steps, **values):
    records = [{"steps": steps, "member": member, "seconds": 1, **values} for member in (0, 1)]
    Lines(run / "metrics.jsonl", "metrics").append(records)
    observer.logged(run, records)


def test_finite_numbers_are_charted_by_member_under_nested_tags(tmp_path):
    observer = TensorBoardWriter(Observer())
    log(observer, tmp_path, 10)
    log(observer, tmp_path, 2**40, roles={"a": {"kl": 0.5}}, lr=float("nan"), opponents={3: 1})
    expected = [(10, {"seconds": 1}), (2**40, {"seconds": 1, "roles/a/kl": 0.5})]
    assert charted(tmp_path, 0) == charted(tmp_path, 1) == expected


def test_a_resume_drops_the_rounds_that_were_rolled_back(tmp_path):
    first, metrics = TensorBoardWriter(Observer()), Lines(tmp_path / "metrics.jsonl", "metrics")
    log(first, tmp_path, 10, kl=1)
    checkpoint = metrics.sync()
    log(first, tmp_path, 20, kl=2)
    metrics.cut_back(checkpoint)
    log(TensorBoardWriter(Observer()), tmp_path, 20, kl=3)
    assert [(step, values["kl"]) for step, values in charted(tmp_path)] == [(10, 1), (20, 3)]


def test_deleting_a_run_spares_other_peoples_events(tmp_path):
    folder, theirs = RunFolder(tmp_path), tmp_path / "tensorboard/events.out.tfevents.1.mine"
    folder.create([0])
    log(TensorBoardWriter(Observer()), tmp_path, 10)
    theirs.touch()
    folder.delete_run()
    assert list(folder.tensorboard.iterdir()) == [theirs]


def test_a_missing_extra_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with pytest.raises(UsageError, match='pip install "tensorboardx'):
        runs.train("tic_tac_toe", tmp_path / "run", {"tensorboard": True})
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_tensorboard_itself_reads_a_resumed_run(tmp_path):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run = runs.train("tic_tac_toe", tmp_path / "run", {"tensorboard": True, "steps": runs.ROUND})
    runs.resume(run, {"steps": 2 * runs.ROUND})
    events = reader.EventAccumulator(str(run / "tensorboard/member-0")).Reload().Scalars("entropy")
    lines = runs.lines(run / "metrics.jsonl")
    assert len(lines) == 3 and [event.step for event in events] == [e["steps"] for e in lines]
    assert [event.value for event in events] == pytest.approx([e["entropy"] for e in lines])
