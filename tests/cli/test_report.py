"""`sparring report`, on a run under the `nash` sampler, whose resuming is checked here too."""

import dataclasses
import json
import re
import shutil
import signal
from pathlib import Path

import pytest

from sparring.evaluation import mcts_worth
from sparring.evaluation.config import EvalConfig
from sparring.league import League
from sparring.report import participants, records, tournament
from sparring.runs.folder import RunFolder
from sparring.store.tensors import read_meta
from sparring.training.interrupts import Interrupted
from tests import runs
from tests.browser import DESKTOP, browser, tab  # noqa: F401

GAME = "tests.circular:RockPaperScissors"
SETTINGS = {
    "steps": 24 * runs.ROUND,
    "league.sampler": "nash",
    "league.capacity": 9,
    "population.size": 2,
    "population.evolve": "pbt",
    "population.search.lr": {"low": 0.01, "high": 0.1},
    "eval.every": None,
}
HOSTILE = "<img src=x onerror=alert(1)>$\\b{$ 名'\"&"


@pytest.fixture(scope="module", autouse=True)
def few_games():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tournament, "_MAX_GAMES", 16)
        patch.setattr(mcts_worth, "_MOST_MATCHES", 3)
        yield


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return runs.train(GAME, tmp_path_factory.mktemp("report") / "done", SETTINGS)


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    out = tmp_path_factory.mktemp("report") / HOSTILE
    with pytest.raises(Interrupted):
        watcher = runs.Watcher(4, lambda: signal.raise_signal(signal.SIGINT))
        runs.train(GAME, out, SETTINGS, watcher=watcher)
    return out


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def compared(cli, finished, stopped, tmp_path_factory):
    """The report of both runs, made while one of them is locked and in mid-line."""
    live = shutil.copytree(stopped, tmp_path_factory.mktemp("live") / HOSTILE)
    with (live / "metrics.jsonl").open("a") as file:
        file.write('{"round": 5, "ste')
    with RunFolder(live).locked():
        before = contents(live)
        document = json.loads(cli("report", finished, live, finished, "--json").stdout)
        assert contents(live) == before
    return document


def test_a_nash_run_draws_a_mixture_of_its_table_and_resumes_exactly(finished, stopped, tmp_path):
    table = read_meta(runs.checkpoints(stopped)[-1], "checkpoint")["nash"]["ids"]
    chances = League(stopped / "league").probabilities()
    assert {each for each in chances if chances[each]} <= set(table) < set(chances)
    runs.assert_same_run(finished, runs.resume(shutil.copytree(stopped, tmp_path / "moved")))


def test_runs_share_one_table_and_one_in_progress_is_left_alone(compared, finished):
    assert compared["file"] == str(finished / "comparison.html") and len(compared["runs"]) == 2
    assert any("is unfinished" in each for each in compared["warnings"])
    players, scores = (compared["tournament"][key] for key in ("players", "scores"))
    by_part = {each["part"]: each for each in players}
    assert by_part["champion"]["name"] == f"{finished}@{runs.summary(finished)['champion']}"
    assert by_part["latest"]["steps"] == 8 * runs.ROUND
    assert (players[0]["name"], players[0]["rating"]) == ("random", 0)
    assert all(each["ci95"][0] < each["rating"] < each["ci95"][1] for each in players[1:])
    assert sum(each["nash"] for each in players) == pytest.approx(1)
    assert scores[1][2] + scores[2][1] == 1 and len(scores) == len(players)


def test_the_page_needs_no_network_fits_a_phone_and_keeps_names_as_text(compared, tab):  # noqa: F811
    page, address = tab.page, Path(compared["file"]).as_uri()
    page.goto(address)
    assert page.inner_text("h1") == compared["headline"]
    assert page.locator(".runs b").all_inner_texts() == ["done", HOSTILE]
    assert {"Rating over time", "Who beats whom", "done: Members", "policy_loss", "Speed"} <= set(
        page.locator("h3").all_inner_texts()
    )
    assert page.evaluate("[...document.images].every(each => each.naturalWidth > 0)")
    assert any(HOSTILE[-9:] in each for each in page.locator(".payoffs th").all_inner_texts())
    assert not tab.scrolls_sideways

    assert page.inner_text(".frame.shown p") == "The start."
    page.click("#next")
    assert "is over after 1 step" in page.inner_text(".frame.shown p") and page.is_disabled("#next")
    page.set_viewport_size(DESKTOP)
    assert not tab.scrolls_sideways and not tab.errors
    assert [each for each in tab.requests if not each.startswith("data:")] == [address]


def test_a_run_whose_game_cannot_be_made_still_shows_its_logs(cli, finished, tmp_path):
    run = shutil.copytree(finished, tmp_path / "seed-0")
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("tests.circular", "tests.gone"))
    assert "no module named tests.gone" in cli("report", tmp_path).stdout
    assert "policy_loss" in (tmp_path / "report.html").read_text()


def test_mistakes_are_refused_before_any_game(cli, finished, tmp_path, monkeypatch):
    stored = shutil.copytree(Path(__file__).parents[1] / "stored/run-v1", tmp_path / "old")
    before = contents(stored)
    for arguments, cause in [
        ([tmp_path / "nothing"], "There is no run"),
        ([stored, finished], "Make a report for each game"),
        ([stored, "--out", stored / "config.yaml"], "must name an .html file"),
        ([stored, "--out", ""], "must name an .html file"),
        ([stored, "--out", stored / "config.yaml/a.html"], "Cannot write in"),
    ]:
        assert cause in cli("report", *arguments, code=2).stderr
    monkeypatch.setattr(records, "MOST_RUNS", 1)
    assert "at most 1" in cli("report", stored, finished, code=2).stderr
    assert contents(stored) == before
    (stored / "metrics.jsonl").write_text('{"format_version": 1, "round": 1}\n')
    assert "metrics.jsonl cannot be read" in cli("report", stored, code=2).stderr


def titles(run):
    return re.findall("<h3>(.*?)</h3>", (run / "report.html").read_text())


def test_a_run_stored_by_the_first_release_is_reported(cli, tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "stored/run-v1", tmp_path / "old")
    document = json.loads(cli("report", stored, "--json", "--mcts-seconds", 600).stdout)
    assert document["mcts"]["ci95"][1] <= 30 and "plain tree search" in document["findings"][-1]
    players = document["tournament"]["players"]
    assert [each["id"] for each in players] == [None, 0, 1, 2] and "One game" in titles(stored)


def test_an_included_level_samples_in_the_report_of_a_greedy_run(finished, monkeypatch):
    (run,) = records.read_runs([finished])
    run = dataclasses.replace(run, evaluation=EvalConfig(greedy=True))
    included = dict(zip(run.roster.ids, ["runs/old@easy", "runs/old@3"], strict=False))
    monkeypatch.setattr(records.RunRecord, "included", included)
    _, level, snapshot = participants.anchors([run], run.evaluation.temperature, pytest.fail)
    assert (level.player.deterministic, snapshot.player.deterministic) == (False, True)


@pytest.mark.slow
def test_copies_of_anchors_play_though_their_runs_are_gone(cli, finished, tmp_path):
    rival, included = (shutil.copytree(finished, tmp_path / name) for name in ("rival", "included"))
    bot = "tests.circular:rock_bot"
    named = {"eval.against": [str(rival)], "league.include": [str(included), bot, "random"]}
    settings = {"steps": 4 * runs.ROUND, "league.sampler": "nash", **named}
    run = runs.train(GAME, tmp_path / "run", settings)
    shutil.rmtree(rival)
    shutil.rmtree(included)
    players = json.loads(cli("report", run, "--json").stdout)["tournament"]["players"]
    anchors = [each["name"] for each in players if each["part"] == "anchor"]
    assert anchors == ["random", str(rival), str(included), bot]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "settings", "title"),
    [
        ("gymnasium:CartPole-v1", {}, "Return over time"),
        ("tests.probes:RepeatedTurns", {}, "Who beats whom"),
        ("tests.probes:UnequalRoles", {}, "left.policy_loss"),
        (GAME, {"env.kwargs.rock": 3}, "Return over time"),
        (GAME, {"env.kind": "cooperative", "league.sampler": "fsp"}, "Cross-play"),
    ],
)
def test_every_kind_of_game_is_reported(cli, tmp_path, game, settings, title):
    run = runs.train(game, tmp_path / "run", {"steps": 3 * runs.ROUND, **settings})
    cli("report", run)
    assert {title, "One game"} <= set(titles(run))
