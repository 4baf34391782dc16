"""A full disk at each kind of write. The system itself cuts the write short, by a limit on size.

tests/data/test_files.py does the same for batches and buffers, and tests/league/test_full_disk.py
for a league of one's own.
"""

import errno
import json
import os
import re
import shutil

import filelock
import pytest

from sparring.training import loop, session
from tests import runs
from tests.full_disk import CAUSE, contents, full_at

SETTINGS = {
    **{key: value for key, value in runs.TINY.items() if not key.startswith("learner")},
    "learner": {"kind": "dqn", "warm_up": 32, "batch": 8, "capacity": 256, "gradient_steps": 1},
    "network.hidden": [4],
    "population": {"size": 2, "evolve": "pbt", "interval": 1},
    "league": {"sampler": "self", "capacity": 3},
    "tensorboard": True,
    "steps": 2 * 4 * runs.ROUND,
}
# Each kind of file in a run, and which write of it fails.
WRITES = [
    ("run.json", 1),
    ("config.yaml", 1),
    ("league/snapshot-*", 1),
    ("league/snapshot-*", 6),
    ("league/snapshot-*", 10),  # the champion's
    ("league/index.*", 3),
    ("checkpoints/round-*", 1),
    ("checkpoints/round-*", 3),
    ("checkpoints/round-*", 5),  # the last
    ("checkpoints/replay/chunk-*", 4),
    ("checkpoints/agent.*", 3),
    ("metrics.jsonl", 3),
    ("lineage.jsonl", 3),
    ("tensorboard/*/events.*", 6),
    ("schedule.yaml", 1),
    ("summary.json", 1),
    ("game.safetensors", 1),
]


def train(out):
    settings = [f"{key}={json.dumps(value)}" for key, value in SETTINGS.items()]
    return ["train", "tic_tac_toe", *settings, "--out", out]


@pytest.fixture(scope="module")
def unbroken(cli, tmp_path_factory):
    """Every later run of this module saves each round, and takes this one's compiled programs."""
    out, made = tmp_path_factory.mktemp("unbroken"), {}

    def once(make):
        def first(*arguments, **keywords):
            if make not in made:
                made[make] = make(*arguments, **keywords)
            return made[make]

        return first

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_SHARE", 1e9)
        patch.setattr(session, "Arena", once(session.Arena))
        patch.setattr(session, "Engine", make_engine := once(session.Engine))
        cli(*train(out))
        patch.setattr(make_engine(), "compile", lambda threads: [])
        yield out


def test_every_kind_of_file_in_a_run_is_among_those_that_fail(unbroken):
    failed = {path for pattern, _ in WRITES for path in unbroken.glob(pattern)}
    assert contents(unbroken).keys() - failed == {unbroken / ".lock"}


@pytest.mark.parametrize(("pattern", "nth"), WRITES)
def test_a_run_stops_with_the_cause_and_the_fix_and_ends_like_an_unbroken_one(
    cli, unbroken, tmp_path, pattern, nth
):
    with full_at(tmp_path, pattern, nth) as failure:
        message = cli(*train(tmp_path), code=1).stderr
    assert f"Cannot write {failure.path}: {CAUSE}." in message
    assert contents(tmp_path) == failure.before
    if (tmp_path / "config.yaml").exists():
        assert f"sparring resume {tmp_path}" in message
        cli("resume", tmp_path)
    else:
        assert "train again with --force" in message
        assert "`sparring train` command again" in cli("resume", tmp_path, code=2).stderr
        cli(*train(tmp_path), "--force")
    runs.assert_same_run(tmp_path, unbroken)
    for name in ("lineage.jsonl", "schedule.yaml", "league/index.safetensors"):
        assert (tmp_path / name).read_bytes() == (unbroken / name).read_bytes()
    assert listing(tmp_path) == listing(unbroken)


def listing(run):
    """A chart's name holds the time."""
    return sorted(re.sub(r"\.\d+\.", "", str(path.relative_to(run))) for path in contents(run))


OLD_REPORT = b'<!doctype html><html lang="en"><head><title>old: Sparring report</title>'


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        ("agent.onnx", "export {run} --onnx {file}"),
        ("play.h5", "eval {run} --games 2 --record {file}"),
        ("levels.safetensors", "levels {run} --games 16"),
        ("report.html", "report {run} --mcts-seconds 0"),
    ],
)
def test_a_command_names_the_file_and_keeps_the_old_one(cli, unbroken, tmp_path, file, arguments):
    run = shutil.copytree(unbroken, tmp_path / "run")
    if "--record" not in arguments:  # which replaces nothing
        (run / file).write_bytes(OLD_REPORT if file == "report.html" else b"old")
    before = contents(run)
    with full_at(run, file):
        words = [word.format(run=run, file=run / file) for word in arguments.split()]
        assert f"Cannot write {run / file}: {CAUSE}." in cli(*words, code=1).stderr
    assert contents(run) == before


def test_no_room_for_the_lock_is_said_and_changes_nothing(cli, unbroken, monkeypatch):
    def full(lock):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), lock.lock_file)

    before = contents(unbroken)
    monkeypatch.setattr(filelock.FileLock, "_acquire", full)
    message = cli("resume", unbroken, "--steps", 1, code=1).stderr
    assert f"Cannot write {unbroken / '.lock'}: No space" in message
    assert contents(unbroken) == before
