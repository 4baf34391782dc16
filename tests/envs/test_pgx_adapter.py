import jax
import numpy as np
import pgx
import pytest

from sparring.envs.pgx_adapter import NAMES
from sparring.envs.random_play import random_games
from tests.envs.checks import assert_layout_obeys_contract, choose, large_game, make

LARGE = {"animal_shogi", "chess", "gardner_chess", "minatar-seaquest", "shogi", "sparrow_mahjong"}


def test_the_listed_games_are_those_of_the_installed_pgx():
    assert set(NAMES) == set(pgx.available_envs())


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[large_game] * (name in LARGE)) for name in NAMES]
)
def test_every_game_obeys_the_contract(name):
    env = make(name)
    assert_layout_obeys_contract(env)
    assert env.spec.kind == ("cooperative" if env.spec.seats == 1 else "competitive")
    assert not env.spec.truncates


def test_the_first_mover_is_seat_zero_and_is_credited_whatever_its_pgx_id():
    env, ids = make("tic_tac_toe"), set()
    reset, step, init = map(jax.jit, (env.reset, env.step, env.game.init))
    for key in jax.random.split(jax.random.key(0), 6):
        ids.add(int(init(key).current_player))
        state, time_step = reset(key)
        for turn, cell in enumerate([0, 3, 1, 4, 2]):
            assert time_step.movers[0].seat.tolist() == [turn % 2]
            state, time_step = step(state, (choose(cell),), key)
        assert time_step.terminated
        assert time_step.reward.tolist() == [[1], [-1]]
        assert np.array_equal(time_step.movers[0].obs["obs"][0], env.game.observe(state.game))
    assert ids == {0, 1}


@large_game
def test_three_shuffled_players_are_seated_in_order_of_play():
    games = random_games(make("sparrow_mahjong"), games=16, steps=2)
    unfinished = ~games.terminated[:, -1]
    assert unfinished.sum() > 8
    assert (games.movers[0].seat[unfinished, :, 0] == [0, 1, 2]).all()


def test_hex_can_be_played_to_the_end_at_another_size():
    env, key = make("hex", size=3), jax.random.key(0)
    state, time_step = jax.jit(env.reset)(key)
    step = jax.jit(env.step)
    for cell in [0, 1, 3, 4, 6]:  # seat 0 takes the first column
        state, time_step = step(state, (choose(cell),), key)
    assert time_step.terminated
    assert time_step.reward.tolist() == [[1], [-1]]


def test_go_keeps_its_named_size_under_other_kwargs():
    assert make("go_9x9", komi=5.5).spec.roles[0].action.branches == (82,)
