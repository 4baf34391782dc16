"""The stated limits, and the faults that are too particular for a random draw to find."""

import shutil
from pathlib import Path

import pytest

from sparring.config.reading import argument_layer, read_value
from sparring.config.resolve import resolve
from sparring.core.errors import DamagedFileError, UsageError
from sparring.report.records import read_runs
from sparring.runs.checkpoints import Checkpoints
from sparring.runs.folder import RunFolder
from sparring.store.documents import MAX_BYTES, read_json
from sparring.store.lines import MAX_LINE_BYTES, Lines
from sparring.store.tensors import read_tensors, write_tensors
from tests import runs


@pytest.fixture
def run(tmp_path):
    return RunFolder(shutil.copytree(Path(__file__).parents[1] / "stored/run-v1", tmp_path / "run"))


def test_a_document_may_reach_its_limit_but_not_pass_it(run):
    text = run.marker.read_bytes()
    run.marker.write_bytes(text.ljust(MAX_BYTES))
    assert read_json(run.marker, "run") == {"seeds": [0]}
    run.marker.write_bytes(text.ljust(MAX_BYTES + 1))
    with pytest.raises(DamagedFileError, match=r"run\.json.*1 MB"):
        read_json(run.marker, "run")


def test_a_line_past_the_limit_is_not_taken_for_half_a_line(run):
    run.metrics.write_bytes(b" " * MAX_LINE_BYTES + run.metrics.read_bytes())
    with pytest.raises(DamagedFileError, match=r"metrics\.jsonl.*16 MB"):
        Lines(run.metrics, "metrics").read(live=True)


def test_a_whole_number_has_at_most_thirty_digits():
    assert read_value(int, "n", argument_layer([f"n={'9' * 30}"])) == 10**30 - 1
    with pytest.raises(UsageError, match="30 digits"):
        read_value(int, "n", argument_layer(["n=1e30"]))


def test_a_budget_of_null_is_the_default_budget():
    unset, plain = (["env.id=tic_tac_toe", *more] for more in (["minutes=null"], []))
    assert resolve([argument_layer(unset)]).config == resolve([argument_layer(plain)]).config


def test_a_checkpoint_with_a_senseless_description_gives_way_to_the_one_before(run):
    older, newer = runs.checkpoints(run.path)
    arrays, meta = read_tensors(newer, "checkpoint")
    write_tensors(newer, "checkpoint", arrays, meta | {"snapshots": "all"})
    notes = []
    assert [each.path for each in Checkpoints(run.checkpoints).readable(notes.append)] == [older]
    assert newer.name in notes[0]


def test_a_report_reads_any_config_that_training_does(run):
    run.config.write_text(f"{run.config.read_text()}---\n")
    assert read_runs([run.path])[0].settings["league.sampler"] == "pfsp"


def test_a_folder_whose_name_only_looks_like_a_seeds_is_passed_over(run):
    run.path.rename(run.path.with_name("seed-\N{SUPERSCRIPT TWO}"))
    assert RunFolder(run.path.parent).seeds() == []
