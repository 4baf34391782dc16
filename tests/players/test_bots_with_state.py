"""A bot that names `game` gets a copy of its own position."""

from pathlib import Path

import jax
import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.evaluation.arena import Arena, Match
from sparring.players import RANDOM, BotPlayer
from sparring.rollout.runtime import EnvRuntime
from tests.envs import plain_games

EXAMPLE = Path(__file__).parents[2] / "examples" / "openspiel_bot.py"
PGX_BOT = """
import numpy as np, pgx

def first(obs, legal, game):
    assert isinstance(game, pgx.State)
    assert np.array_equal(game.observation, obs) and np.array_equal(game.legal_action_mask, legal)
    return int(game.legal_action_mask.argmax())
"""


def outcomes(id, bots, games, **settings):
    config = EnvConfig(id=id, **settings)
    with EnvRuntime(make_env(config), config, bots) as runtime:
        matches = [Match(BotPlayer(bot), RANDOM, games, (0,)) for bot in bots]
        arena = Arena(runtime, jax.devices()[:1])
        return [arena.play([match])[0] for match in matches]


def test_what_a_bot_does_to_its_copy_changes_no_game_in_any_worker():
    bots = [f"{plain_games.__file__}:{name}" for name in ("vandal", "walker")]
    vandal, walker = outcomes(f"{plain_games.__file__}:Race", bots, 40, workers=2)
    assert vandal.games == 40 and 0 < vandal.score < 1
    np.testing.assert_array_equal(vandal.returns, walker.returns)


def test_openspiels_own_bot_beats_random_play():
    (outcome,) = outcomes("openspiel:tic_tac_toe", [f"{EXAMPLE}:Mcts"], 20, workers=0)
    assert outcome.score > 0.8


def test_a_bot_of_a_pgx_game_gets_pgxs_state(tmp_path):
    (tmp_path / "bots.py").write_text(PGX_BOT)
    (outcome,) = outcomes("tic_tac_toe", [f"{tmp_path}/bots.py:first"], 8, workers=0)
    assert outcome.games == 8


def test_a_game_that_cannot_be_copied_is_refused_at_once():
    game = make_env(EnvConfig(id="pettingzoo:classic/connect_four-v3"))  # which has EzPickle
    with pytest.raises(UsageError, match=r"Mcts takes `game`, but pettingzoo:.* cannot be copied"):
        EnvRuntime(game, bots=[f"{EXAMPLE}:Mcts"])
