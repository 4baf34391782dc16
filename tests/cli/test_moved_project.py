"""The commands, on a project that was moved and whose game was edited."""

import json
import shutil
from pathlib import Path

import pytest

from tests import runs

GAME = """
from tests.nim import Nim

class Game(Nim):
    def __init__(self, pay=1):
        super().__init__()
        self.pay = pay

    def step(self, actions):
        moment = super().step(actions)
        return moment._replace(reward=moment.reward and [self.pay * r for r in moment.reward])

def bot(obs, legal):
    return 0
"""
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    project = tmp_path_factory.mktemp("projects") / "first"
    project.mkdir()
    (project / "game.py").write_text(GAME)
    bots = [f"{project}/game.py:bot"]
    settings = {"league.include": bots, "eval.against": bots, "env.workers": 0}
    runs.train(f"{project}/game.py:Game", project / "runs/a", settings | {"steps": runs.ROUND})
    return project.rename(project.with_name("moved"))


def test_a_moved_project_resumes_with_its_own_game_and_bots(moved):
    runs.resume(moved / "runs/a", {"steps": runs.ROUND})
    assert list(runs.lines(moved / "runs/a/metrics.jsonl")[-1]["against"]) == [
        f"{moved}/game.py:bot"
    ]


@pytest.fixture
def edited(moved, tmp_path):
    copy = shutil.copytree(moved, tmp_path / "copy")
    (copy / "game.py").write_text(GAME.replace("pay=1", "pay=-1"))
    return copy


@pytest.mark.parametrize("verb", ["eval", "resume", "levels", "play"])
def test_a_copys_edited_game_is_named(cli, edited, verb):
    message = cli(verb, edited / "runs/a", code=2).stderr
    assert f"{edited}/game.py:Game has changed" in message and "the rewards are" in message


def test_a_report_names_the_edited_game_and_plays_nothing(cli, edited):
    document = json.loads(cli("report", edited / "runs/a", "--json").stdout)
    assert document["tournament"] is None
    assert any("has changed" in each for each in document["warnings"])


def test_a_game_that_is_named_or_changed_on_the_command_line_is_played(cli, edited):
    game = ["--env", f"{edited}/game.py:Game", "env.workers=0"]
    cli("eval", edited / "runs/a", *game, "--games", 4)
    scores = [
        json.loads(cli("eval", "tests.nim:perfect", *game, pay, "--games", 16, "--json").stdout)
        for pay in ("env.kwargs.pay=1", "env.kwargs.pay=-1")
    ]
    first, second = (each["matches"][0]["score"] for each in scores)
    assert first > 0.5 and first + second == 1


@pytest.mark.parametrize("verb", ["eval", "play"])
def test_a_setting_reaches_the_game_or_is_refused(cli, verb):
    named = [verb, "random", "--env", "tests.nim:Nim"]
    assert "stones" in cli(*named, "env.kwargs.stones=3", code=2).stderr
    assert "only env.KEY" in cli(*named, "learner.lr=1", code=2).stderr


def test_eval_takes_a_folder_of_seeds_even_if_it_is_named_like_a_setting(
    cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for seed in (0, 1):
        shutil.copytree(STORED / "run-v1", tmp_path / f"lr=0.1/seed-{seed}")
    printed = cli("eval", "lr=0.1", "--games", 4).stdout
    assert "seed-0" in printed and "seed-1" in printed
