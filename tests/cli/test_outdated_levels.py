"""Levels of a run that has trained on, from a file that the first release stored."""

import shutil
import warnings
from pathlib import Path

import pytest

import sparring
from sparring.players import NetworkPlayer
from sparring.runs.agent_names import read_agent
from sparring.runs.folder import RunFolder
from sparring.runs.levels import are_made_from, write_levels
from sparring.store.documents import read_json, write_json
from sparring.store.tensors import read_tensors, write_tensors
from tests import runs

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(STORED / "replay-run-v1", tmp_path / "run")


def select_best(run, snapshot):
    summary = read_json(run / "summary.json", "summary")
    write_json(run / "summary.json", "summary", summary | {"champion": snapshot})


def test_levels_of_the_present_champion_load_without_a_word(run):
    with warnings.catch_warnings(action="error"):
        sparring.load(f"{run}@hard")


def test_new_levels_of_a_champion_in_the_old_format_are_up_to_date(tmp_path):
    run = shutil.copytree(STORED / "squashed-run-v1", tmp_path / "run")
    folder, best = RunFolder(run), read_agent(run)
    hard = NetworkPlayer.of(best.policy_spec, best.weights).weights
    assert hard.keys() != best.weights.keys()
    details = {"levels": [{"level": "hard", "temperature": 1.0}]}
    write_levels(folder, best.policy_spec, {"hard": hard}, details)
    assert are_made_from(folder, best)


@pytest.mark.parametrize("level", ["easy", "hard"])
def test_loading_a_level_of_a_former_champion_says_how_to_renew_it(run, level):
    select_best(run, 2)
    with pytest.warns(UserWarning, match="out of date.*sparring levels"):
        sparring.load(f"{run}@{level}")


def test_levels_are_out_of_date_while_their_run_trains_on(run):
    shutil.copy(run / "league/snapshot-000002.safetensors", run / "checkpoints/agent.safetensors")
    with pytest.warns(UserWarning, match="out of date"):
        sparring.load(f"{run}@hard")


def test_a_command_says_it_once_and_keeps_the_scores_that_were_asked_for(cli, run, tmp_path):
    arrays, meta = read_tensors(run / "levels.safetensors", "levels")
    meta["levels"][0]["asked"] = 0.55
    write_tensors(run / "levels.safetensors", "levels", arrays, meta)
    select_best(run, 2)
    (line,) = cli("export", f"{run}@hard", "--onnx", tmp_path / "a.onnx").stderr.splitlines()
    assert line.startswith(f"Warning: The levels of {run} are out of date")
    assert line.endswith(f"sparring levels {run} --easy=0.55")


def test_resuming_says_that_it_has_outdated_the_levels(cli, run, monkeypatch):
    def resume(path, *_):
        select_best(path, 2)
        return [path]

    monkeypatch.setattr(runs.launch, "resume", resume)
    assert "out of date" in cli("resume", run, "--steps", 64).stderr
