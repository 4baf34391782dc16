"""A run notices that its game has changed, and finds its files after a move."""

import os
import shutil
from pathlib import Path
from unittest import mock

import pytest

from sparring.config.reading import mapping_layer
from sparring.config.relocation import relocated, remember_files, require_code
from sparring.core.errors import UsageError
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.runs import game_record
from sparring.runs.folder import RunFolder
from sparring.runs.game_record import record_game, require_same_game
from sparring.store.tensors import read_meta

GAME = """
import os, random
import gymnasium, numpy as np

class Walk(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-9, 9, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.moves = self.np_random.uniform(0.1, 0.9), 0
        return np.array([self.x, 1], "f4"), {}

    def step(self, action):
        self.x, self.moves = 3.9 * self.x * (1 - self.x), self.moves + 1
        over = self.moves == 60
        return np.array([self.x, action], "f4"), over * (self.x > 0.5) * 1.0, over, False, {}
"""

JAX_GAME = """
from pgx.tic_tac_toe import TicTacToe

class Game(TicTacToe):
    def _step(self, state, action, key):
        state = super()._step(state, action, key)
        return state.replace(rewards=+state.rewards)
"""


def written(file, text):
    """With another size, so that an edit within one tick of the clock is seen."""
    size = file.stat().st_size if file.exists() else 0
    file.write_text(text.ljust(size + 1))
    config = EnvConfig(id=f"{file}:{'Game' if 'pgx' in text else 'Walk'}")
    return config, make_env(config)


def edit(tmp_path, before, after):
    folder = RunFolder(tmp_path / "run")
    record_game([folder], *written(tmp_path / "game.py", before))
    require_same_game([folder], *written(tmp_path / "game.py", after))
    return read_meta(folder.game, "game")["games"]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("* 1.0", "* -1.0", r"the rewards are \[-1\], and were \[1\]"),
        ("== 60", "== 50", "after move 50 .* end comes at another move"),
        ("3.9", "3.8", "after move 1 .* the observations differ"),
    ],
)
def test_a_change_of_rules_is_named(tmp_path, old, new, named):
    with pytest.raises(UsageError, match=f"game.py:Walk has changed since .*{named}"):
        edit(tmp_path, GAME, GAME.replace(old, new))


def test_a_jax_game_in_which_the_other_side_now_wins_is_named(tmp_path):
    with pytest.raises(UsageError, match="the rewards are"):
        edit(tmp_path, JAX_GAME, JAX_GAME.replace("+state", "-state"))


def test_a_game_on_the_global_generator_is_checked_too(tmp_path):
    game = GAME.replace("self.np_random", "random")
    with pytest.raises(UsageError, match="the rewards are"):
        edit(tmp_path, game, game.replace("* 1.0", "* 2.0"))


@pytest.mark.parametrize("new", ["3.9 * 1", "(3.9 + 2e-7)"])
def test_neither_a_harmless_edit_nor_rounding_that_grows_is_a_change(tmp_path, new):
    assert edit(tmp_path, GAME, GAME.replace("3.9", new))


def test_a_game_that_does_not_repeat_raises_no_alarm(tmp_path):
    unseeded = GAME.replace("self.np_random", "np.random.default_rng()")
    assert not edit(tmp_path, unseeded, unseeded)
    shutil.rmtree(tmp_path / "run")
    assert edit(tmp_path, GAME, unseeded)


def test_nothing_is_replayed_until_a_file_or_a_library_differs(tmp_path, monkeypatch):
    folder, (config, game) = RunFolder(tmp_path / "run"), written(tmp_path / "game.py", GAME)
    record_game([folder], config, game)
    monkeypatch.setattr(game_record, "find_change", replay := mock.Mock(return_value=None))
    require_same_game([folder], config, game)
    assert replay.call_count == 0
    with mock.patch("importlib.metadata.version", return_value="99"):
        require_same_game([folder], config, game)
    (tmp_path / "rules.json").write_text("{}")
    require_same_game([folder], config, game)
    assert replay.call_count == 2


def test_the_stored_sample_games_still_replay():
    folder = RunFolder(Path(__file__).parents[1] / "stored/game-v1")
    with mock.patch.object(game_record, "_code_digest", return_value=None):
        config = EnvConfig(id="tic_tac_toe")
        require_same_game([folder], config, make_env(config))
        with pytest.raises(UsageError, match="has changed"):
            require_same_game([folder], config, make_env(EnvConfig(id="kuhn_poker")))


@pytest.fixture(params=["with places", "of the first version"])
def project(request, tmp_path):
    (tmp_path / "project/games").mkdir(parents=True)
    (file := tmp_path / "project/games/game.py").touch()
    folder = RunFolder(tmp_path / "project/runs/first")
    folder.create([0])
    folder.config.touch()
    if request.param == "with places":
        remember_files(folder, [str(file)])
    return tmp_path / "project"


def found(run, project):
    (name,) = relocated(RunFolder(run), [f"{project}/games/game.py:env"])
    require_code(RunFolder(run), mapping_layer({"eval.against": [name]}))
    return name


@pytest.mark.parametrize("change", [shutil.copytree, os.rename])
def test_a_copied_or_moved_project_runs_its_own_file(project, tmp_path, change):
    change(project, tmp_path / "other")
    assert found(tmp_path / "other/runs/first", project) == f"{tmp_path}/other/games/game.py:env"


def test_a_run_that_moves_alone_keeps_its_file(project, tmp_path):
    run = (project / "runs/first").rename(tmp_path / "alone")
    (tmp_path / "game.py").touch()
    assert found(run, project) == f"{project}/games/game.py:env"


def test_a_missing_files_message_gives_the_fix(project):
    (project / "games/game.py").unlink()
    with pytest.raises(UsageError, match=r"Put it at .*game\.py, or correct its path in .*config"):
        found(project / "runs/first", project)
