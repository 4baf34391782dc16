"""The contributing page's adapter works, pasted into a copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sparring

PAGE = (Path(__file__).parent.parent / "docs/contributing.md").read_text()
USE = """
import chess
from sparring.config.resolve import resolve, source_layer
from sparring.envs.catalog import catalog, make_env
from sparring.envs.checking.report import check_game
from sparring.envs.config import EnvConfig

assert ("chess:atomic", "chess", None, True) in catalog()
config, game = resolve([source_layer("chess:atomic")])
assert config.env.id == "chess:atomic" and game.spec.seats == 2
assert make_env(EnvConfig(id="own:factory"), chess.Board).spec == game.spec
report = check_game(config.env)
assert report.lengths and not report.findings
"""

pytest.importorskip("chess")


def test_a_new_adapter_is_listed_named_and_played(tmp_path):
    package = shutil.copytree(Path(sparring.__file__).parent, tmp_path / "sparring")
    ((path, code),) = re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.S)
    assert not (package / path).exists()
    (package / path).write_text(code)
    ((path, diff),) = re.findall(r"```diff\n--- (\S+)\n(.*?)```", PAGE, re.S)
    text, before = (package / path).read_text(), re.sub(r"(?m)^(\+.*\n| )", "", diff)
    assert text.count(before) == 1
    (package / path).write_text(text.replace(before, re.sub(r"(?m)^.", "", diff)))

    # The registry is read on import, so this needs another process.
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", USE]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
