"""The guide's code is the example's, and works."""

import re
from pathlib import Path

import numpy as np
import pytest

from sparring.core.references import import_callable
from sparring.envs.checking.report import check_game
from sparring.envs.config import EnvConfig
from tests import runs
from tests.envs import plain_games
from tests.envs.python_games import opened, played, returns

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "bluff.py"
ORCHARD = ROOT / "examples" / "orchard.py"
*GAME, LOOP, STONES = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs" / "own-game.md").read_text(), re.S
)


def test_the_guide_prints_the_whole_example():
    code = EXAMPLE.read_text().split('"""', 2)[2]
    assert "".join(GAME).split() == code.split()


@pytest.mark.parametrize("cards", [4, 5])
def test_the_example_keeps_the_contract_and_grows_with_an_ace(cards):
    report = check_game(EnvConfig(id=f"{EXAMPLE}:Bluff", kwargs={"ace": cards == 5}))
    (role,) = report.spec.roles
    assert (report.findings, report.spec.kind, report.spec.stakes_vary) == ([], "competitive", True)
    assert [field.shape for field in role.observation] == [(3,), (cards,), (cards,)]
    assert len(role.action.names) == 4 + cards


def test_the_honest_bot_beats_random_play():
    game, bot = opened(f"{EXAMPLE}:Bluff"), import_callable(f"{EXAMPLE}:honest")
    rng = np.random.default_rng(0)

    def choose(view):
        return rng.choice(np.flatnonzero(view.legal)) if view.seat else bot(view.obs, view.legal)

    assert np.mean([returns(played(game, choose, seed))[0] for seed in range(300)]) > 0.3


def test_the_pettingzoo_example_keeps_the_contract():
    report = check_game(EnvConfig(id=f"{ORCHARD}:env"))
    assert (report.findings, report.spec.seats, report.spec.kind) == ([], 3, "competitive")
    assert set(report.lengths) == {24}
    np.testing.assert_allclose(np.sum(report.returns, axis=1), 0, atol=1e-9)


def test_the_bot_beats_random_pickers():
    game, bot = opened(f"{ORCHARD}:env"), import_callable(f"{ORCHARD}:bot")
    rng = np.random.default_rng(0)

    def choose(view):
        return rng.choice(np.flatnonzero(view.legal)) if view.seat else bot(view.obs, view.legal)

    assert np.mean([returns(played(game, choose, seed))[0] + 1 / 3 for seed in range(50)]) > 0.8


def test_the_guides_jax_game_keeps_the_contract(tmp_path):
    (tmp_path / "stones.py").write_text(STONES)
    report = check_game(EnvConfig(id=f"{tmp_path}/stones.py:Stones"))
    assert report.findings == []
    assert {tuple(each) for each in report.returns} == {(1, -1), (-1, 1)}


def test_the_class_trains_against_a_bot_with_its_state_and_plays_in_the_guides_loop(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    bot = f"{plain_games.__file__}:first_legal"
    settings = {"steps": runs.ROUND, "league.include": [bot], "league.self_share": 0}
    run = runs.train(import_callable(f"{EXAMPLE}:Bluff"), tmp_path / "runs" / "bluff", settings)
    assert "0" in runs.lines(run / "metrics.jsonl")[-1]["opponents"]
    exec(LOOP, names := {})
    assert sum(names["game"].result()) == 0
