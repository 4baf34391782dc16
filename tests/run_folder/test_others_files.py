"""Sparring deletes and overwrites only what it wrote."""

import shutil
from pathlib import Path
from unittest import mock

import pytest

import sparring
from sparring.core.errors import UsageError
from sparring.league.archive import Archive
from sparring.runs.checkpoints import Checkpoints
from sparring.runs.folder import RunFolder
from sparring.training.session import Session
from tests import runs
from tests.full_disk import contents
from tests.run_folder.test_replay_chunks import save

STORED = Path(__file__).parents[1] / "stored"
THEIRS = (
    "notes.txt",
    "checkpoints/my_model.pt",
    "checkpoints/round-best.safetensors",
    "checkpoints/round-000000003 copy.safetensors",
    "checkpoints/kept/round-000000001.safetensors",
    "checkpoints/replay/chunk-mine.safetensors",
    "league/teams.csv",
    "league/snapshot-best.safetensors",
)


def put(folder, names, text="mine"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return {folder / name: text.encode() for name in names}


def force(out, **options):
    with mock.patch.object(Session, "begin"):
        runs.train("tic_tac_toe", out, {}, force=True, **options)


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(STORED / "replay-run-v1", tmp_path / "run")


@pytest.mark.parametrize("marker", ["", "[]", '{"name": "x"}', '{"format_version": 1, "lr": 1}'])
@pytest.mark.parametrize("others", [(), ("config.yaml", *THEIRS)])
def test_force_is_refused_on_another_tools_folder(tmp_path, marker, others):
    before = put(tmp_path, others) | put(tmp_path, ["run.json"], marker)
    with pytest.raises(UsageError, match=r"did not write run\.json"):
        force(tmp_path)
    assert contents(tmp_path) == before


def test_force_is_refused_on_another_tools_seeds(tmp_path):
    before = put(tmp_path, ["seed-0/run.json", "seed-0/config.yaml"], "{}")
    with pytest.raises(UsageError, match="did not write"):
        force(tmp_path, seeds=[0, 1])
    assert contents(tmp_path) == before


def test_deleting_a_run_leaves_just_the_files_of_others(run):
    theirs = put(run, THEIRS)
    RunFolder(run).delete_run()
    assert contents(run) == theirs


def test_force_replaces_a_run_among_the_files_of_others(run):
    theirs = put(run, THEIRS)
    force(run)
    assert theirs.items() < contents(run).items() and not (run / "summary.json").exists()


@pytest.mark.parametrize("name", ["schedule.yaml", "lineage.jsonl"])
def test_force_is_refused_where_someones_file_has_a_name_that_a_run_writes(run, name):
    put(run, [name])
    before = contents(run)
    with pytest.raises(UsageError, match=f"did not write {name}"):
        force(run)
    assert contents(run) == before


def test_force_deletes_nothing_through_a_link(run, tmp_path):
    (run / "league").symlink_to((run / "league").rename(tmp_path / "shared"))
    before = contents(tmp_path)
    with pytest.raises(UsageError, match="did not write league"):
        force(run)
    assert contents(tmp_path) == before


def test_pruning_and_reading_pass_over_the_files_of_others(tmp_path):
    theirs, store = put(tmp_path, THEIRS), Checkpoints(tmp_path / "checkpoints")
    for written in (10, 20, 30):
        save(store, written)
    Archive(tmp_path / "league", cache=0).keep_only([])
    RunFolder(tmp_path).remove_temporaries()
    assert [each.round for each in store.readable(pytest.fail)] == [30, 20]
    assert theirs.items() < contents(tmp_path).items()


@pytest.mark.parametrize(
    "wrong", [{"progress": print}, {"force": "no"}, {"cluster": "host:1"}, {"out": 3}]
)
def test_an_argument_of_the_wrong_type_is_refused(run, wrong):
    before = contents(run)
    with pytest.raises(UsageError, match=r"must be|is named by"):
        sparring.train("tic_tac_toe", **{"out": run} | wrong)
    assert contents(run) == before


def test_resume_and_load_refuse_the_wrong_types_too(run):
    with pytest.raises(UsageError, match="progress must be True or False"):
        sparring.resume(run, progress=print)
    with pytest.raises(UsageError, match="role must be"):
        sparring.load(run, 0)
