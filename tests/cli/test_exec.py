"""The commands on a game in another program: the guide in short, and a program that crashes."""

import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import sparring
from sparring.core.errors import GameError, UsageError
from sparring.runs.folder import unused_folder
from tests import runs
from tests.envs.programs.test_programs import counting
from tests.manual.pages import ROOT, blocks
from tests.manual.readers import command_lines, invoke

GUIDE = ROOT / "docs/any-language.md"
SHORT = ["--steps", "150k", "placement.devices=1", "eval.games=8"]


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The folder in which the guide's commands ran, and what the match printed."""
    if not shutil.which("node"):
        pytest.skip("it needs node")
    project, printed = tmp_path_factory.mktemp("guide") / "project", ""
    shutil.copytree(ROOT / "examples/boxes", project / "examples/boxes")
    texts = (text for language, text in blocks(GUIDE) if language == "sh")
    with contextlib.chdir(project):
        for program, *words in (words for text in texts for words in command_lines(text)):
            if program == "node":
                printed = subprocess.check_output([program, *words], text=True)
            elif program == "sparring":
                invoke(*words, *SHORT * (words[0] == "train"))
    return project, printed


def test_the_guides_agent_beats_the_scripted_bot_in_javascript(followed):
    won, _, lost = map(int, re.findall(r"\d+", followed[1]))
    assert won > 1.2 * lost


def test_the_guide_prints_the_examples_code():
    files = "".join(file.read_text() for file in sorted(ROOT.glob("examples/boxes/*.mjs")))
    code = [text for language, text in blocks(GUIDE) if language == "js"]
    assert code and [text for text in code if text not in files] == []


def test_a_copied_project_runs_its_own_program_and_a_changed_game_is_refused(followed, tmp_path):
    project = shutil.copytree(followed[0], tmp_path / "copy")
    game, run = project / "examples/boxes/boxes.mjs", project / "runs/boxes"
    game.write_text(game.read_text().replace("[won, -won]", "[-won, won]"))
    with pytest.raises(UsageError, match="has changed since"):
        runs.resume(run, {"steps": "70k"})
    shutil.copytree(run, tmp_path / "a/alone")
    followed[0].rename(away := followed[0].with_name("away"))
    try:
        with pytest.raises(UsageError, match=r"There is no file .*adapter.mjs, which"):
            runs.resume(tmp_path / "a/alone", {"steps": "70k"})
        assert sparring.load(tmp_path / "a/alone")  # which starts no program
    finally:
        away.rename(followed[0])


def test_a_python_bot_plays_it_from_another_folder(followed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bots.py").write_text("def first(obs, legal):\n    return obs[:12].argmin()\n")
    printed = invoke("eval", f"{followed[0]}/runs/boxes", "bots.py:first", "--games=64", "--json")
    assert json.loads(printed)["matches"][0]["score"] > 0.6


@pytest.mark.slow
def test_a_crash_in_training_is_quoted_and_the_run_resumes(tmp_path):
    signal, run = tmp_path / "crash-now", tmp_path / "run"
    game, settings = counting("crash", str(signal)).id, {"steps": 3 * runs.ROUND, "env.workers": 1}
    with pytest.raises(GameError, match=r"exit code 3.*`oh \\x1b\[2J no`"):
        runs.train(game, run, settings, watcher=runs.Watcher(1, signal.touch))
    signal.unlink()
    assert runs.summary(runs.resume(run))["steps"] == 3 * runs.ROUND


def test_a_run_is_named_after_the_last_file_in_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert unused_folder(counting("--size=3").id) == Path("runs/counting")
