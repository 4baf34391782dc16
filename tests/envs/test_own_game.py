"""The guide's code is the example's, and works."""

import re
from pathlib import Path

import numpy as np
import pytest

from sparring.core.references import import_callable
from sparring.envs.checking.report import check_game
from sparring.envs.config import EnvConfig
from tests import runs
from tests.envs.python_games import opened, played, returns

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "orchard.py"
*GAME, LOOP, STONES = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs" / "own-game.md").read_text(), re.S
)


def test_the_guide_prints_the_whole_example():
    code = EXAMPLE.read_text().split('"""', 2)[2].partition("if __name__")[0]
    assert "".join(GAME).split() == code.split()


def test_the_example_keeps_the_contract():
    report = check_game(EnvConfig(id=f"{EXAMPLE}:env"))
    assert (report.findings, report.spec.seats, report.spec.kind) == ([], 3, "competitive")
    assert set(report.lengths) == {24}
    np.testing.assert_allclose(np.sum(report.returns, axis=1), 0, atol=1e-9)


def test_the_bot_beats_random_pickers():
    game, bot = opened(f"{EXAMPLE}:env"), import_callable(f"{EXAMPLE}:bot")
    rng = np.random.default_rng(0)

    def choose(view):
        return rng.choice(np.flatnonzero(view.legal)) if view.seat else bot(view.obs, view.legal)

    assert np.mean([returns(played(game, choose, seed))[0] + 1 / 3 for seed in range(50)]) > 0.8


def test_the_guides_jax_game_keeps_the_contract(tmp_path):
    (tmp_path / "stones.py").write_text(STONES)
    report = check_game(EnvConfig(id=f"{tmp_path}/stones.py:Stones"))
    assert report.findings == []
    assert {tuple(each) for each in report.returns} == {(1, -1), (-1, 1)}


@pytest.mark.slow
def test_the_guides_loop_plays_a_trained_agent(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runs.train(f"{EXAMPLE}:env", tmp_path / "runs" / "orchard", {"steps": runs.ROUND})
    exec(LOOP, {})
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert sorted(name for name, _ in lines) == ["picker_0", "picker_1", "picker_2"]
    assert sum(float(reward) for _, reward in lines) == pytest.approx(0)
