"""When a run saves, and what a stop between two of its writes leaves."""

from types import SimpleNamespace
from unittest import mock

import pytest

from sparring.core.errors import UsageError
from sparring.runs.clock import Clock
from sparring.runs.folder import RunFolder
from sparring.training import loop
from sparring.training.opponents.turns import Turns


def waits(monkeypatch, writing, deleting):
    """The seconds from each save to the next, where its two parts take these many seconds."""
    now, writing = [1.0], iter(writing)

    def spend(seconds):
        now[0] += seconds

    monkeypatch.setattr(loop, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    run, engine, clock = mock.Mock(), mock.Mock(), Clock(unit="steps", budget=1)
    run.config.population.size, engine.state.return_value = 1, {}
    run.save.side_effect = lambda *_: spend(next(writing))
    run.checkpointer.delete_evicted.side_effect = lambda: spend(deleting)
    saver = loop.Loop([run], engine, None, clock, Turns([], [], None, {}), None)
    while True:
        started = now[0]
        saver.save(finished=False)
        yield saver._next_checkpoint - started


def test_neither_one_stall_nor_deleting_snapshots_puts_the_next_checkpoint_off(monkeypatch):
    each = waits(monkeypatch, writing=[0.01, 30, 0.01, 1, 1], deleting=5)
    assert [next(each) for _ in range(5)] == pytest.approx([1, 1, 1, 1, 100])


def test_a_folder_that_was_stopped_before_its_config_says_to_train_again(tmp_path):
    folder = RunFolder(tmp_path)
    with folder.locked():
        folder.create([0])
    with pytest.raises(UsageError, match="`sparring train` command again"):
        folder.require_run()
    folder.require_free(force=False)
