"""Nothing is lost: however a run is stopped, resuming ends like the unbroken run."""

import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import sparring
from sparring.core.errors import DamagedFileError, TrainingError, UsageError
from sparring.runs.folder import RunFolder
from sparring.training import loop
from sparring.training.interrupts import Interrupted
from tests import runs

# Games outlast rounds and the league is small, so slots, open decisions and evictions all matter.
SETTINGS = {
    "steps": 12 * runs.ROUND,
    "league.sampler": "plr",
    "league.capacity": 3,
    "placement.devices": 2,
}


def train(out, **options):
    return runs.train("tic_tac_toe", out, SETTINGS, **options)


@pytest.fixture(scope="module", autouse=True)
def checkpoint_every_round():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_SHARE", 1e9)
        yield


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(tmp_path_factory.mktemp("unbroken"))


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory):
    out = tmp_path_factory.mktemp("interrupted")
    with pytest.raises(Interrupted) as stop:
        train(out, watcher=runs.Watcher(5, lambda: signal.raise_signal(signal.SIGINT)))
    assert stop.value.exit_code == 130
    return out


@pytest.fixture
def stopped(interrupted, tmp_path):
    """A moved copy of a run that was stopped after round 5."""
    return shutil.copytree(interrupted, tmp_path / "moved")


def flip_last_byte(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


def test_after_ctrl_c_the_agent_loads_and_resume_ends_bit_for_bit(stopped, unbroken):
    assert sparring.load(stopped).probs(np.zeros((1, 3, 3, 2)))[0].shape == (1, 9)
    assert runs.checkpoints(stopped)[-1].name == "round-000000005.safetensors"
    runs.assert_same_run(runs.resume(stopped), unbroken)


@pytest.mark.parametrize(
    ("how", "code"),
    [(signal.SIGKILL, -9), pytest.param(signal.SIGTERM, 143, marks=pytest.mark.slow)],
)
def test_a_killed_command_resumes_bit_for_bit(tmp_path, unbroken, how, code):
    settings = [f"{key}={json.dumps(value)}" for key, value in (runs.TINY | SETTINGS).items()]
    command = [sys.executable, "-m", "sparring", "train", "tic_tac_toe", "--out", tmp_path]
    with subprocess.Popen([*command, *settings], stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "metrics.jsonl").exists() and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(how)
    assert process.returncode == code
    runs.assert_same_run(runs.resume(tmp_path), unbroken)


def test_sigterm_keeps_the_round_that_it_interrupts(stopped):
    with pytest.raises(Interrupted) as stop:
        runs.resume(stopped, watcher=runs.Watcher(7, lambda: signal.raise_signal(signal.SIGTERM)))
    assert stop.value.exit_code == 143
    assert runs.checkpoints(stopped)[-1].name == "round-000000007.safetensors"


def test_a_run_killed_before_its_first_checkpoint_starts_again(tmp_path, unbroken):
    for name in ("run.json", "config.yaml"):
        shutil.copy(unbroken / name, tmp_path)
    runs.assert_same_run(runs.resume(tmp_path), unbroken)


@pytest.mark.parametrize("damaged", ["checkpoint", "snapshot"])
def test_a_damaged_file_is_named_and_the_checkpoint_before_it_is_used(stopped, unbroken, damaged):
    newest = max((stopped / "league").glob("snapshot-*"))
    flip_last_byte(file := runs.checkpoints(stopped)[-1] if damaged == "checkpoint" else newest)
    runs.resume(stopped, watcher=(watcher := runs.Watcher()))
    assert file.name in watcher.notes[0] and watcher.rounds[0].round == 5
    runs.assert_same_run(stopped, unbroken)


def test_a_league_goes_on_without_snapshots_that_no_checkpoint_can_spare(stopped):
    for file in (stopped / "league").glob("snapshot-*"):
        file.unlink()
    runs.resume(stopped, watcher=(watcher := runs.Watcher()))
    assert "is missing" in watcher.notes[0]
    assert runs.summary(stopped)["steps"] == SETTINGS["steps"]


def test_with_every_checkpoint_damaged_each_is_named_and_nothing_is_deleted(stopped):
    for file in runs.checkpoints(stopped):
        flip_last_byte(file)
    before = sorted(stopped.rglob("*"))
    with pytest.raises(DamagedFileError, match=r"(?s)000005.*000004"):
        runs.resume(stopped)
    assert sorted(stopped.rglob("*")) == before


@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        ("TurnsNaN", {}, "TurnsNaN gave seat 0 a reward that is NaN"),
        ("MixedActions", {"learner.lr": 1e30}, "non-finite in round 1"),
    ],
)
def test_nan_stops_with_its_true_cause_and_keeps_a_good_checkpoint(game, settings, cause, tmp_path):
    with pytest.raises(TrainingError, match=cause):
        runs.train(f"tests.probes:{game}", tmp_path, {"steps": 10 * runs.ROUND, **settings})
    assert runs.checkpoints(tmp_path)[-1].name == "round-000000000.safetensors"
    assert all(
        np.isfinite(array).all()
        for name, array in runs.last_state(tmp_path).items()
        if name.startswith("members/")
    )


def test_a_live_run_cannot_be_resumed_or_replaced(stopped):
    with RunFolder(stopped).locked():
        with pytest.raises(UsageError, match="Another process"):
            runs.resume(stopped)
        with pytest.raises(UsageError, match="Another process"):
            train(stopped, force=True)
    assert len(runs.checkpoints(stopped)) == 2


def test_a_run_resumes_on_another_number_of_devices(stopped):
    runs.resume(stopped, {"placement.devices": 1}, watcher=(watcher := runs.Watcher()))
    assert [progress.round for progress in watcher.rounds] == list(range(6, 13))


@pytest.mark.parametrize(
    ("before", "after", "key"),
    [
        ("hidden: [16]", "hidden: [16, 16]", "network.hidden"),
        ("sampler: plr", "sampler: self", "league.opponents"),
        (f"steps: {SETTINGS['steps']}", "steps: 1M", "steps"),
    ],
)
def test_an_edit_that_the_checkpoint_cannot_follow_is_refused_by_name(stopped, before, after, key):
    config = stopped / "config.yaml"
    config.write_text(config.read_text().replace(before, after))
    with pytest.raises(UsageError, match=f"{key}.*undo the edit"):
        runs.resume(stopped)


def test_a_finished_run_trains_on_only_if_told_to_and_then_at_a_positive_rate(unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / "run")
    runs.assert_same_run(runs.resume(run), unbroken)
    runs.resume(run, {"steps": 1})
    assert runs.summary(run)["steps"] == SETTINGS["steps"] + runs.ROUND // 2
    assert runs.lines(run / "metrics.jsonl")[-1]["lr"] > 0
    head = "members/learners/player/policy/actor/head/weight"
    assert (runs.last_state(run)[head] != runs.last_state(unbroken)[head]).any()
