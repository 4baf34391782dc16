"""Version 1 guessed that OpenSpiel's tic-tac-toe has its channels last. They are first."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import sparring
from sparring.core.errors import UsageError
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.runs.agent_names import read_agent
from tests import runs

OLD = Path(__file__).parents[1] / "stored" / "guessed-layout-run-v1"
GAME = "openspiel:tic_tac_toe"
QUICK = {"steps": runs.ROUND, "env.workers": 0}


def has_channels_first(run):
    return read_agent(run).policy_spec.spec.grids[0].channels_first


def test_an_old_agent_fits_todays_game_and_reads_it_as_it_did():
    spec = make_env(EnvConfig(id=GAME)).spec
    assert spec.grids[0].channels_first
    assert not read_agent(OLD, spec).policy_spec.spec.grids[0].channels_first
    board = (np.arange(27) % 4 == 0).reshape(1, 3, 3, 3).astype(np.float32)
    probs, _ = sparring.load(OLD).probs(board, seat=np.array([0]))
    np.testing.assert_allclose(probs[0, :3], [0.129404, 0.092495, 0.109185], atol=2e-6)


def test_each_run_goes_on_with_the_layout_that_it_was_trained_on(tmp_path):
    old = runs.resume(shutil.copytree(OLD, tmp_path / "old"), {"steps": runs.ROUND})
    assert runs.summary(old)["steps"] == 3 * runs.ROUND and not has_channels_first(old)
    new = runs.resume(runs.train(GAME, tmp_path / "new", QUICK), {"steps": runs.ROUND})
    assert has_channels_first(new)
    heir = runs.train(GAME, tmp_path / "heir", QUICK | {"init_from": str(old)})
    assert not has_channels_first(heir)
    with pytest.raises(UsageError, match=r"set env\.channels_first=false"):
        runs.train(GAME, tmp_path / "both", QUICK | {"league.include": [str(new), str(old)]})
