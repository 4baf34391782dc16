"""`play` and `levels` with an agent that can search."""

import json
import re

import pytest

from sparring.cli.commands import play
from sparring.evaluation import expert
from tests.agents.made_up import run_with_value
from tests.test_stored import STORED, copy


@pytest.fixture(scope="module")
def levelled(cli, tmp_path_factory):
    run = run_with_value(tmp_path_factory.mktemp("search") / "run")
    return run, json.loads(cli("levels", run, "--games", 32, "--json").stdout)


def test_the_expert_beats_hard_and_is_evaluated_with_its_search(cli, levelled):
    run, document = levelled
    assert document["expert"]["against"] == "hard" and document["expert"]["distinct"]
    shown = cli("eval", f"{run}@expert", f"{run}@hard", "--games", 32, "--json").stdout
    assert json.loads(shown)["matches"][0]["score"] > 0.7


def test_what_cannot_search_says_so_of_the_expert(cli, levelled, tmp_path):
    name = f"{levelled[0]}@expert"
    assert "holds no search" in cli("export", name, "--js", tmp_path / "expert.mjs").stderr
    included = ["train", "tic_tac_toe", f"league.include={name}", "--out", tmp_path / "run"]
    assert "too slow for an opponent" in cli(*included, code=2).stderr


def test_a_run_without_a_value_has_no_expert_and_says_why(cli, tmp_path):
    run = copy("run-v1", tmp_path)
    assert "no expert level. The champion has no value" in cli("levels", run, "--games", 16).stdout
    assert "--init-from" in cli("play", f"{run}@expert", code=2).stderr
    assert "sparring levels" in cli("play", f"{STORED}/run-v2@expert", code=2).stderr


@pytest.mark.parametrize(
    ("suffix", "flags", "simulations"),
    [
        ("", [], 50_000),
        ("", ["--no-search"], None),
        ("", ["--sampled"], None),
        ("@easy", [], None),
        ("@expert", [], expert.SIMULATIONS),
        ("+search:7", ["--search"], 7),
    ],
)
def test_play_searches_unless_told_how_to_play(
    cli, levelled, monkeypatch, suffix, flags, simulations
):
    agents = []
    monkeypatch.setattr(play, "LiveGame", lambda _, agent, *rest: agents.append(agent))
    monkeypatch.setattr(play, "play_in_terminal", lambda *_: None)
    cli("play", f"{levelled[0]}{suffix}", *flags)
    assert getattr(agents[0], "simulations", None) == simulations


def test_a_seeded_game_with_search_repeats_and_shows_who_is_winning(cli, levelled):
    typed = "?\n" + "".join(f"{column}{row}\n" for column in "abc" for row in "123")
    first, second = (cli("play", levelled[0], "--seed", 1, typed=typed).stdout for _ in "12")
    assert first == second and re.search(r"Hint: [a-c][1-3]\. ", first)
    assert re.search(r"You can expect a return of .*\nLegal moves", first) and "You lose" in first


def test_search_that_is_impossible_is_refused_if_asked_for_and_otherwise_left_out(cli, levelled):
    old = STORED / "run-v1"
    assert "no value" in cli("play", old, "--search", code=2).stderr
    assert "needs DIR or DIR@ID" in cli("play", f"{levelled[0]}@easy", "--search", code=2).stderr
    played = cli("play", old, typed="hint\nq\n")
    assert "without search" in played.stderr and re.search(r"Hint: [a-c][1-3]\.\n", played.stdout)
