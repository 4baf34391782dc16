"""Search never sees the dice ahead."""

import jax
import numpy as np
import pyspiel
import pytest

from sparring.core.errors import UsageError
from sparring.players.agent import Agent
from tests.search.games import (
    Guess,
    JaxGuess,
    TossesAhead,
    TossesAtReset,
    analyse,
    made_up_agent,
)

GAMES = 200


def started(game, seed=0):
    game.reset(np.random.default_rng(seed))
    return game


def share_of_right_calls(game):
    keys = jax.random.split(jax.random.key(0), GAMES)
    states = jax.jit(jax.vmap(game.reset))(keys)
    calls = Agent(*made_up_agent(game.spec, 0.0)).search(states, 8, game=game, seed=0)
    return np.mean(calls == jax.jit(jax.vmap(jax.random.bernoulli))(keys))


def test_search_neither_foresees_nor_disturbs_a_plain_games_generator():
    games = [started(Guess(), seed) for seed in range(GAMES)]
    calls = analyse(games, 20).action
    coins = [started(Guess(), seed).toss() for seed in range(GAMES)]
    assert [game.toss() for game in games] == coins
    assert 0.35 < np.mean(calls == coins) < 0.65


@pytest.mark.parametrize("holds", ["key", "raw key"])
def test_a_key_in_a_jax_games_state_tells_search_nothing(holds):
    assert 0.35 < share_of_right_calls(JaxGuess(holds)) < 0.65


@pytest.mark.parametrize("game", [TossesAtReset, TossesAhead])
def test_a_plain_game_that_holds_dice_for_later_is_refused(game):
    with pytest.raises(UsageError, match="chance that was drawn earlier"):
        analyse([started(game())], 10)


def test_a_jax_game_that_holds_dice_for_later_is_refused():
    with pytest.raises(UsageError, match="chance that was drawn earlier"):
        share_of_right_calls(JaxGuess("coin"))


def test_openspiels_poker_is_refused_even_if_it_is_declared_open():
    state = pyspiel.load_game("kuhn_poker").new_initial_state().child(0).child(1)
    with pytest.raises(UsageError, match="its library says that it hides something"):
        analyse([state], 10, perfect_information=True)
