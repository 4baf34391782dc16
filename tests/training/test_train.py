"""Whole runs: the folder, the league, and agents taken from other runs."""

import shutil
from unittest import mock

import numpy as np
import pytest

import sparring
from sparring.core.errors import UsageError
from sparring.league import League
from sparring.runs.agent_names import read_agent
from sparring.training.session import Session
from tests import runs

LEAGUE = {"steps": 6 * runs.ROUND, "league.sampler": "pfsp", "league.opponents": 1}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return runs.train("tic_tac_toe", tmp_path_factory.mktemp("first"), LEAGUE)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def opponents_met(run):
    return {int(id) for line in runs.lines(run / "metrics.jsonl") for id in line["opponents"]}


def test_a_run_leaves_a_summary_a_line_a_round_and_a_league_to_read(first):
    summary, metrics = runs.summary(first), runs.lines(first / "metrics.jsonl")
    assert (summary["steps"], summary["snapshots"]) == (6 * runs.ROUND, 7)
    assert [line["steps"] for line in metrics] == [runs.ROUND * (n + 1) for n in range(6)]
    assert len(opponents_met(first)) > 1
    with League(first / "league") as league:
        assert len(league) == 7
        with pytest.raises(UsageError):
            league.add({"w": np.zeros(1)})


def test_the_folder_names_the_champion_and_an_id_names_a_snapshot(first):
    board = np.zeros((1, 3, 3, 2), bool)
    champion = sparring.load(f"{first}@{runs.summary(first)['champion']}").probs(board)[0]
    np.testing.assert_array_equal(sparring.load(first).probs(board)[0], champion)
    assert (sparring.load(f"{first}@0").probs(board)[0] != champion).any()
    with pytest.raises(UsageError, match="no snapshot '99'"):
        sparring.load(f"{first}@99")


def test_a_runs_config_trains_the_same_run_and_force_deletes_only_the_run(first, tmp_path):
    run = shutil.copytree(first, tmp_path / "run")
    (run / "notes.txt").write_text("mine")
    (run / "league" / "snapshot-000099.safetensors").write_text("stale")
    with pytest.raises(UsageError, match="--force"):
        sparring.train(run / "config.yaml", out=run)
    sparring.train(run / "config.yaml", out=run, force=True, progress=False)
    runs.assert_same_run(run, first)
    assert (run / "notes.txt").read_text() == "mine" and not list(run.rglob("*000099*"))


def test_force_removes_the_folders_of_other_seeds_unless_they_hold_more(first, tmp_path):
    for seed in (3, 4):
        shutil.copytree(first, tmp_path / f"seed-{seed}")
    (tmp_path / "seed-4" / "notes.txt").write_text("mine")
    with mock.patch.object(Session, "begin"):
        runs.train("tic_tac_toe", tmp_path, LEAGUE, seeds=[0], force=True)
    assert sorted(path.name for path in tmp_path.glob("seed-*")) == ["seed-0", "seed-4"]
    assert (tmp_path / "seed-4" / "notes.txt").read_text() == "mine"


def test_someones_own_files_are_never_taken_for_a_run(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "config.yaml").write_text("mine: true")
    with pytest.raises(UsageError, match="is not a run"):
        runs.train("tic_tac_toe", tmp_path, LEAGUE, force=True)
    assert contents(tmp_path) == {tmp_path / "config.yaml": b"mine: true"}


def test_init_from_takes_weights_and_normaliser_but_starts_at_step_zero(tmp_path):
    game, settings = "tests.probes:MixedActions", {"steps": 2 * runs.ROUND}
    source = runs.train(game, tmp_path / "source", settings)
    before = contents(source)
    child = runs.train(game, tmp_path / "child", settings | {"init_from": str(source)})
    start, given = read_agent(f"{child}@0").weights, read_agent(source).weights
    assert given["player/normaliser/moments/obs.target/count"] > 0
    assert all((start[name] == given[name]).all() for name in given)
    rates = [[line["lr"] for line in runs.lines(run / "metrics.jsonl")] for run in (source, child)]
    assert rates[0] == rates[1] and contents(source) == before
    with pytest.raises(UsageError, match="would delete"):
        runs.train(game, source, settings | {"init_from": str(source)}, force=True)


def test_a_frozen_league_plays_only_what_it_was_given_and_needs_its_sources_no_more(
    first, tmp_path
):
    source = shutil.copytree(first, tmp_path / "source")
    settings = {
        "league.include": [f"{source}@all", "random"],
        "league.frozen": True,
        "eval.against": [str(source), "random"],
    }
    run = runs.train("tic_tac_toe", tmp_path / "run", LEAGUE | settings)
    shutil.rmtree(source)
    runs.resume(run, {"steps": 6 * runs.ROUND})
    assert opponents_met(run) <= set(range(8)) and runs.summary(run)["champion"] >= 8
    for line in runs.lines(run / "metrics.jsonl"):
        assert list(line["against"]) == [str(source), "random"]
        assert sum(result["games"] for result in line["opponents"].values()) == line["games"]


def test_included_agents_and_the_champion_are_never_evicted(first, tmp_path):
    settings = {"league.include": [f"{first}@2"], "league.capacity": 4, "steps": 10 * runs.ROUND}
    run = runs.train("tic_tac_toe", tmp_path, LEAGUE | settings)
    assert runs.summary(run)["snapshots"] == 4
    assert len(list((run / "league").glob("snapshot-*"))) < 10
    kept, given = read_agent(f"{run}@0").weights, read_agent(f"{first}@2").weights
    assert all((kept[name] == given[name]).all() for name in given)


@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        ("tic_tac_toe", {"network.hidden": [5]}, r"another network.*network.hidden=\[16\]"),
        ("connect_four", {}, "another game"),
        ("tic_tac_toe", {"league.capacity": 1}, "league.capacity"),
    ],
)
def test_an_agent_that_cannot_join_is_refused_by_name(first, tmp_path, game, settings, cause):
    with pytest.raises(UsageError, match=cause):
        runs.train(game, tmp_path, {"league.include": [str(first)], **settings})


@pytest.mark.parametrize(
    "game",
    [
        "UnequalRoles",
        *(pytest.param(n, marks=pytest.mark.slow) for n in ("RepeatedTurns", "Sacrifice")),
    ],
)
def test_any_shape_of_game_trains_against_a_league_until_it_beats_random_play(tmp_path, game):
    settings = {
        "steps": 60 * runs.ROUND,
        "rollout.updates": 20,
        "learner.lr": 0.03,
        "eval.games": 256,
    }
    settings |= {"learner.entropy_weight": 0.01, "league.sampler": "fsp"}
    run = runs.train(f"tests.probes:{game}", tmp_path, settings)
    assert runs.summary(run)["champion_details"]["vs_random"] > 0.65
    assert opponents_met(run)
