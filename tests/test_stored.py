"""What earlier releases stored must open whole. Never write these samples again."""

import shutil
from pathlib import Path

import numpy as np

import sparring
from sparring.league import League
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
