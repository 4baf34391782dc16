"""Every command, and the Python API, on tiny runs."""

import json
import shlex
import shutil
import signal

import numpy as np
import pytest

import sparring
from sparring.evaluation import mcts_worth
from tests import runs
from tests.probes import ConstantReward

TINY = [f"{key}={value}" for key, value in (runs.TINY | {"rollout.updates": 8}).items()]
EVERY_SQUARE = "".join(f"{column}{row}\n" for column in "abc" for row in "123")


@pytest.fixture(scope="module")
def trained(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "my [bold]run"
    settings = [*TINY, "league.sampler=fsp", "league.opponents=1"]
    return folder, cli("train", "tic_tac_toe", "--out", folder, *settings, "--steps", "1k")


@pytest.fixture
def run(trained):
    return trained[0]


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run, tmp_path / "copy")


def test_progress_goes_to_stderr_and_the_result_to_stdout(trained):
    folder, result = trained
    assert "steps/s" in result.stderr
    assert "steps/s" not in result.stdout
    assert f"{folder}: 1,024 steps" in result.stdout


def test_the_commands_that_a_run_suggests_work_as_printed(cli, trained, monkeypatch):
    monkeypatch.setattr(mcts_worth, "_MOST_MATCHES", 1)
    lines = trained[1].stdout.partition("Next:\n")[2].splitlines()
    commands = {words[1]: words[1:] for words in (shlex.split(x, comments=True) for x in lines)}
    assert commands.pop("resume")[1] == str(trained[0])
    assert list(commands) == ["eval", "play", "report", "snapshots"]
    for words in commands.values():
        cli(*words, typed="")


def test_an_out_that_holds_a_run_is_refused(cli, run):
    assert "--force" in cli("train", "tic_tac_toe", "--out", run, code=2).stderr


def test_resuming_a_spent_budget_says_so_and_trains_nothing(cli, run):
    result = cli("resume", run, "placement.devices=1")
    assert "budget is spent" in result.stderr
    assert "1,024 steps" in result.stdout


def test_resume_adds_to_the_budget_and_returns_a_run_that_loads(copy, capsys):
    handler = signal.getsignal(signal.SIGINT)
    run = sparring.resume(copy, steps=256, progress=False)
    assert capsys.readouterr() == ("", "") and signal.getsignal(signal.SIGINT) is handler
    assert (run.path, run.summary["steps"]) == (copy, 1280)
    obs, legal = np.zeros((1, 3, 3, 2), bool), np.arange(9)[None] > 3
    agents = (run.agent(), sparring.load(run), sparring.load(f"{run}@{run.summary['champion']}"))
    first, *rest = (agent.probs(obs, legal)[0] for agent in agents)
    assert first[legal].sum() == pytest.approx(1)
    assert all((probs == first).all() for probs in rest)


def test_snapshots_marks_the_champion_and_counts_games(cli, run):
    document = json.loads(cli("snapshots", run, "--json").stdout)
    assert list(document) == ["format_version", "champion", "snapshots"]
    assert document["champion"] == json.loads((run / "summary.json").read_text())["champion"]
    assert document["snapshots"][0]["games"] > 0
    rows = [line for line in cli("snapshots", run).stdout.splitlines() if line.split()[0].isdigit()]
    (marked,) = (row for row in rows if "champion" in row)
    assert marked.split()[0] == str(document["champion"])


def test_snapshots_lists_an_unfinished_run(cli, copy):
    shutil.copy(next(copy.glob("league/snapshot-*")), copy / "checkpoints/agent.safetensors")
    assert "no champion yet" in cli("snapshots", copy).stdout


def test_a_lone_agent_meets_random_for_exactly_the_games_asked(cli, run):
    (match,) = json.loads(cli("eval", run, "--games", "101", "--json").stdout)["matches"]
    assert (match["agent"], match["others"], match["games"]) == (str(run), "random", 101)
    assert [seat["games"] for seat in match["by_seat"]] == [51, 50]
    assert match["ci95"][0] < match["score"] < match["ci95"][1]


def test_all_expands_to_a_round_robin_and_greedy_play_counts_its_distinct_games(cli, run):
    result = cli("eval", f"{run}@all", "--games", "64", "--greedy", "--json")
    document = json.loads(result.stdout)
    count = len(document["agents"])
    assert count > 2
    assert len(document["matches"]) == count * (count - 1) // 2
    assert {match["distinct"] for match in document["matches"]} == {2}  # one from each seat


def test_an_agent_is_refused_on_a_game_with_other_spaces(cli, run):
    assert "another game" in cli("eval", run, "--env", "connect_four", code=2).stderr


def test_agents_of_different_games_with_the_same_spaces_need_env(cli, run, copy):
    config = copy / "config.yaml"
    config.write_text(config.read_text().replace("tic_tac_toe", "variants:misere"))
    assert "--env" in cli("eval", run, copy, code=2).stderr


def test_a_game_can_be_played_to_its_end_through_a_pipe(cli, run):
    shown = cli("play", run, "--seat", "1", "--seed", "0", typed=EVERY_SQUARE).stdout
    assert shown.index("The agent plays") < shown.index("You are O")
    assert "The game is over" in shown


def test_a_factory_with_seeds_gives_a_run_for_each(cli, tmp_path):
    overrides = {"rollout": {"envs": 4, "length": 8}, "network.hidden": [4], "eval.games": 2}
    both = sparring.train(ConstantReward, out=tmp_path, steps=32, seeds=[0, 2], overrides=overrides)
    assert [(run.path.name, run.summary["seed"]) for run in both] == [("seed-0", 0), ("seed-2", 2)]
    assert sparring.resume(tmp_path, env=ConstantReward) == both
    assert cli("resume", tmp_path).stdout.count("mean return 4.00") == 2
