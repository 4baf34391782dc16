"""`levels` and `export`, on the stored tic-tac-toe run."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import sparring
from sparring.agents.weights import nest
from sparring.cli.agents import read_entrants
from sparring.runs.agent_names import read_agent
from sparring.runs.folder import RunFolder
from sparring.runs.players import rivals_state, stored_rivals
from sparring.store.tensors import read_tensors
from tests import runs
from tests.agents.made_up import as_run, random_weights
from tests.export.exports import CASES, onnxruntime

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/stored/run-v1"
OBS = np.eye(18, dtype=np.float32)[[1, 9]].reshape(2, 3, 3, 2)
LEGAL = ~OBS.any(-1).reshape(2, 9)


@pytest.fixture(scope="module")
def levelled(cli, tmp_path_factory):
    run = shutil.copytree(STORED, tmp_path_factory.mktemp("levels") / "run")
    return run, json.loads(cli("levels", run, "--games", 256, "--json").stdout)


def test_an_untrained_run_is_said_to_have_no_distinct_levels(levelled):
    _, document = levelled
    assert [each["against"] for each in document["levels"]] == ["random", "easy", "medium"]
    assert document["format_version"] == 1 and document["distinct"] is False


def test_a_level_is_distinct_just_when_its_interval_is_above_par(levelled):
    assert all(each["distinct"] == (each["ci95"][0] > 0.5) for each in levelled[1]["levels"])


def test_a_score_that_cannot_be_had_is_refused_and_leaves_the_levels(cli, levelled):
    run, before = levelled[0], (levelled[0] / "levels.safetensors").read_bytes()
    for flags, cause in [
        (["--easy", 0.99, "--games", 256], "--easy 0.99 is out of reach"),
        (["--easy", 0.7, "--hard", 0.6], "--easy 0.7 is not below --hard 0.6"),
        (["--medium", "nan"], "--medium"),
    ]:
        assert cause in cli("levels", run, *flags, code=2).stderr
    assert (run / "levels.safetensors").read_bytes() == before


def test_a_level_is_its_snapshot_at_its_temperature(levelled):
    run, document = levelled
    assert {each["temperature"] for each in document["levels"]} != {1}
    for each in document["levels"]:
        source = sparring.load(f"{run}@{each['snapshot']}").probs(OBS, LEGAL)[0]
        expected = source.astype(float) ** (1 / each["temperature"])
        found = sparring.load(f"{run}@{each['level']}").probs(OBS, LEGAL)[0]
        np.testing.assert_allclose(found, expected / expected.sum(1, keepdims=True), atol=1e-5)


def test_a_level_samples_where_other_agents_are_greedy(levelled):
    names = [str(levelled[0]), f"{levelled[0]}@easy"]
    policy_spec = read_agent(names[0]).policy_spec
    entrants = read_entrants(names, policy_spec.spec, greedy=True)
    assert [each.player.temperature for each in entrants] == [0, 1]
    parts, specs = rivals_state(dict(entrants))
    rivals = stored_rivals(nest(parts), {"rivals": specs}, 0.0, "mlp")
    assert [each.temperature for each in rivals.values()] == [0, 1]


def test_the_levels_of_a_dqn_run_are_warmer_than_its_all_but_greedy_snapshots(cli, tmp_path):
    run = shutil.copytree(STORED, tmp_path / "run")
    (run / "config.yaml").write_text("env: {id: tic_tac_toe}\nlearner: {kind: dqn}")
    easy, medium, hard = json.loads(cli("levels", run, "--games", 16, "--json").stdout)["levels"]
    assert min(easy["temperature"], medium["temperature"]) >= hard["temperature"] >= 1


def test_levels_outlast_the_league_and_go_with_their_run(levelled, tmp_path):
    copy = shutil.copytree(levelled[0], tmp_path / "copy")
    shutil.rmtree(copy / "league")
    assert sparring.load(f"{copy}@medium").probs(OBS, LEGAL)[0].shape == (2, 9)
    RunFolder(copy).delete_run()
    assert not list(copy.iterdir())


def test_a_level_that_was_not_measured_names_the_command():
    with pytest.raises(sparring.UsageError, match="Run: sparring levels"):
        sparring.load(f"{STORED}@easy")


@pytest.mark.slow
def test_a_run_starts_from_trains_against_and_is_measured_against_levels(levelled, tmp_path):
    run = levelled[0]
    named = {
        "init_from": f"{run}@medium",
        "league.include": [f"{run}@hard"],
        "eval.against": [f"{run}@easy"],
        "network.hidden": list(read_agent(run).policy_spec.network.hidden),
    }
    out = runs.train("tic_tac_toe", tmp_path / "run", {"steps": runs.ROUND, **named})
    for snapshot, level in enumerate(("hard", "medium")):
        weights = read_tensors(out / f"league/snapshot-{snapshot:06d}.safetensors", "snapshot")[0]
        np.testing.assert_equal(weights, read_agent(f"{run}@{level}").weights)
    assert list(runs.lines(out / "metrics.jsonl")[-1]["against"]) == [f"{run}@easy"]


def test_an_exported_level_keeps_its_temperature(cli, levelled, tmp_path):
    run, document = levelled
    cli("export", f"{run}@hard", "--onnx", tmp_path / "hard.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "hard.onnx")
    (probs,) = session.run(None, {"obs": OBS, "legal": LEGAL})
    np.testing.assert_allclose(probs, sparring.load(f"{run}@hard").probs(OBS, LEGAL)[0], atol=1e-5)
    meta = session.get_modelmeta().custom_metadata_map
    found = [json.loads(meta[key]) for key in ("env", "level", "temperature")]
    assert found == ["tic_tac_toe", "hard", document["levels"][2]["temperature"]]


@pytest.mark.parametrize("memory", ["none", "gru"])
def test_the_example_plays_a_whole_game(cli, tmp_path, monkeypatch, capsys, memory):
    policy_spec = read_agent(STORED).policy_spec
    network = policy_spec.network.model_copy(update={"memory": memory})
    policy_spec = policy_spec.model_copy(update={"network": network})
    run = as_run(tmp_path / "run", policy_spec, random_weights(policy_spec, value=["head"]))
    cli("export", run, "--onnx", tmp_path / "agent.onnx")
    monkeypatch.setattr(sys, "argv", ["example", str(tmp_path / "agent.onnx")])
    runpy.run_path(ROOT / "examples/onnx_tic_tac_toe.py", run_name="__main__")
    *boards, verdict = capsys.readouterr().out.split("\n\n")
    assert [9 - board.count(".") for board in boards] == list(range(1, len(boards) + 1))
    assert len(boards) >= 5 and verdict.startswith(("The agent", "A draw"))


def test_export_asks_for_a_role_and_needs_no_game(cli, tmp_path):
    run = as_run(tmp_path / "run", CASES["mlp"], random_weights(CASES["mlp"]), "absent:game")
    export = ("export", run, "--onnx", tmp_path / "agent.onnx")
    assert "--role other or player" in cli(*export, code=2).stderr
    assert "no role 'nobody'" in cli(*export, "--role", "nobody", code=2).stderr
    cli(*export, "--role", "other")
    assert onnxruntime.InferenceSession(tmp_path / "agent.onnx").get_outputs()[0].name == "probs"


def test_export_refuses_what_it_cannot_write_and_loses_nothing(cli, tmp_path, monkeypatch):
    notes, file = tmp_path / "notes.txt", tmp_path / "agent.onnx"
    notes.write_text("mine")
    for agent, target, cause in [
        (STORED, notes, "only a .onnx file is replaced"),
        (STORED, tmp_path, "names no file"),
        ("random", file, "no network"),
        ("bots.py:first", file, "scripted bot"),
        (f"{STORED}@all", file, "many agents"),
    ]:
        assert cause in cli("export", agent, "--onnx", target, code=2).stderr
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert 'pip install "onnx' in cli("export", STORED, "--onnx", file, code=2).stderr
    assert list(tmp_path.iterdir()) == [notes] and notes.read_text() == "mine"
