"""What earlier releases stored must open whole. Never write these samples again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import sparring
from sparring.league import League
from sparring.runs.agent_names import mixture_shares
from tests import runs

STORED = Path(__file__).parent / "stored"


def copy(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / name)


def test_a_stored_runs_champion_plays_as_it_did():
    board = np.eye(18, dtype=bool)[1].reshape(1, 3, 3, 2)
    probs, _ = sparring.load(STORED / "run-v1").probs(board)
    then = [0.122129, 0.110218, 0.103018, 0.114057, 0.118774, 0.121198, 0.102086, 0.103935]
    np.testing.assert_allclose(probs[0, :8], then, atol=2e-6)


def test_a_stored_run_resumes_with_its_log_and_league(tmp_path):
    run = copy("run-v1", tmp_path)
    before, log = runs.summary(run), (run / "metrics.jsonl").read_text()
    watcher = runs.Watcher()
    runs.resume(run, {"steps": 1000}, watcher=watcher)
    after = runs.summary(run)
    assert not watcher.notes
    assert after["steps"] > before["steps"] and after["snapshots"] > before["snapshots"]
    assert (run / "metrics.jsonl").read_text().startswith(log)


def test_a_stored_level_with_memory_plays_as_it_did():
    board = np.eye(18, dtype=bool)[1].reshape(1, 3, 3, 2)
    probs, _ = sparring.load(f"{STORED}/replay-run-v1@hard").probs(board)
    np.testing.assert_allclose(probs[0, :4], [0.131095, 0.094682, 0.109456, 0.108562], atol=2e-6)


def test_a_stored_run_resumes_with_its_replay(tmp_path):
    run, watcher = copy("replay-run-v1", tmp_path), runs.Watcher()
    runs.resume(run, {"steps": runs.ROUND}, watcher=watcher)
    before, after = runs.lines(run / "metrics.jsonl")[-2:]
    assert not watcher.notes
    assert after["round"] == 4 and after["replay_rows"] > before["replay_rows"] > 100


def test_a_stored_league_opens_with_its_weights_and_results(tmp_path):
    with League(copy("league-v1", tmp_path)) as league:
        assert [league.get(id)["w"].tolist() for id in (0, 1)] == [[0, 0], [1, 1]]
        assert [league.stats()[id]["games"] for id in (0, 1)] == [0, 1]
        assert league.add({"w": np.zeros(2)}) == 2


@pytest.mark.parametrize(
    ("name", "obs", "then"),
    [
        (
            "cnn-lstm-run-v1",
            (np.arange(84) % 5 == 0).reshape(1, 6, 7, 2),
            [0.141755, 0.145570, 0.148094, 0.144870],
        ),
        (
            "s5-partners-run-v1",
            np.linspace(-1, 1, 18)[None],
            [0.152885, 0.169644, 0.158079, 0.243488],
        ),
    ],
)
def test_a_stored_network_with_memory_plays_its_second_move_as_it_did(name, obs, then):
    agent = sparring.load(STORED / name)
    probs, _ = agent.probs(obs, memory=agent.probs(obs)[1])
    np.testing.assert_allclose(probs[0, :4], then, atol=2e-6)


def test_a_stored_network_with_squashed_actions_acts_as_it_did():
    action, _ = sparring.load(STORED / "squashed-run-v1").act(
        np.array([[0.6, 0.8, -2]]), greedy=True
    )
    np.testing.assert_allclose(action, [[0.162167]], atol=2e-6)


@pytest.mark.parametrize(("name", "then"), [("run-v2", 0.500818), ("run-v2@hard", 0.501636)])
def test_an_agent_of_version_2_plays_as_it_did(name, then):
    probs, _ = sparring.load(STORED / name).probs(np.eye(7, dtype=bool)[[1]])
    assert probs[0, 0] == pytest.approx(then, abs=2e-6)


def test_a_stored_resnet_keeps_its_value_its_mixture_and_its_response():
    run, board = STORED / "resnet-league-run-v2", np.eye(18, dtype=bool)[1].reshape(1, 3, 3, 2)
    assert sparring.load(run).value(board) == pytest.approx(0.005222, abs=2e-6)
    probs, _ = sparring.load(run).probs(board)
    np.testing.assert_allclose(probs[0, :2], [0.110057, 0.110720], atol=2e-6)
    then = {f"{run}@0": 0.079, f"{run}@2": 0.2014, f"{run}@5": 0.7196}
    assert mixture_shares(f"{run}@mixture") == pytest.approx(then, abs=1e-4)
    assert sparring.load(f"{run}@response").probs(board)[0].argmax() == 4


@pytest.mark.parametrize(
    "name",
    ["cnn-lstm-run-v1", "s5-partners-run-v1", "squashed-run-v1", "run-v2", "resnet-league-run-v2"],
)
def test_a_stored_run_of_each_kind_resumes(name, tmp_path):
    run, watcher = copy(name, tmp_path), runs.Watcher()
    before, log = runs.summary(run), (run / "metrics.jsonl").read_text()
    (run / "levels.safetensors").unlink(missing_ok=True)  # which would be noted as out of date
    runs.resume(run, {"steps": 32}, watcher=watcher)
    assert not watcher.notes
    assert runs.summary(run)["steps"] == before["steps"] + 32
    assert (run / "metrics.jsonl").read_text().startswith(log)
