import random

import numpy as np
import pytest

from sparring.envs.catalog import make_env, open_game
from sparring.envs.config import EnvConfig
from sparring.play.boards import layout_of, read_board
from sparring.play.live_game import LiveGame
from sparring.players import RANDOM
from sparring.rollout.runtime import EnvRuntime


def check_move(before, located, after, seat):
    """The cell that stands for a move was empty, and now holds the mover's piece."""
    if before.layout.style == "chess":
        source, target = located.cells
        assert before.cells[source].isupper() == after.cells[target].isupper() == (seat == 0)
        assert before.cells[source] != "." == after.cells[source]
    elif located.cells:
        assert (before.cells[located.cells[0]], after.cells[located.cells[0]]) == (".", str(seat))
    else:
        assert located.name in ("pass", "swap")


@pytest.mark.parametrize(
    ("id", "kwargs"),
    [
        ("openspiel:connect_four", {}),
        ("openspiel:connect_four(rows=4,columns=5)", {}),
        ("openspiel:go(board_size=11)", {}),
        ("openspiel:gomoku(size=7)", {}),
        ("openspiel:hex(num_rows=3,num_cols=5,swap=true)", {}),
        ("openspiel:hex", {"string_rep": "explicit"}),
        ("openspiel:mnk(m=5,n=4,k=3)", {}),
        ("openspiel:othello", {}),
        ("openspiel:tic_tac_toe", {}),
        ("pettingzoo:classic/chess-v6", {}),
        ("pettingzoo:classic/connect_four-v3", {}),
        ("pettingzoo:classic/go-v6", {"board_size": 9}),
        ("pettingzoo:classic/tictactoe-v3", {}),
    ],
)
def test_a_move_in_a_python_game_lands_on_its_cell(id, kwargs):
    game, rng = open_game(EnvConfig(id=id, kwargs=kwargs)), random.Random(0)
    choices = game.spec.roles[0].action.choices
    moment = game.reset(0)

    def board(seat):
        return read_board(layout_of(id), game.render(seat), seat, choices)

    for _ in range(70):
        (view,) = moment.views
        action = int(rng.choice(np.flatnonzero(view.legal)))
        before, name = board(view.seat), game.action_name(view.seat, action)
        moment = game.step({view.seat: action})
        check_move(before, before.locate(action, name), board(view.seat), view.seat)
        if moment.terminated:
            break


@pytest.mark.slow
@pytest.mark.parametrize(
    "id", ["chess", "connect_four", "gardner_chess", "go_9x9", "hex", "othello"]
)
def test_a_move_in_pgx_lands_on_its_cell_and_keeps_its_name(id):
    game = LiveGame(EnvRuntime(make_env(EnvConfig(id=id))), RANDOM, None, 0, 70)
    choices = game.spec.roles[0].action.choices

    def boards():
        return [read_board(layout_of(id), game.picture(seat), seat, choices) for seat in (0, 1)]

    while not game.is_over:
        earlier, (move,) = boards(), game.step()
        for before, after in zip(earlier, boards(), strict=True):
            located = before.locate(move.action, move.name)
            assert located.name == move.name
            check_move(before, located, after, move.seat)


def test_a_game_that_is_no_flat_board_gets_none():
    game = open_game(EnvConfig(id="openspiel:gomoku(size=3,dims=3,connect=3)"))
    game.reset(0)
    assert read_board(layout_of("openspiel:gomoku"), game.render(0), 0, 27) is None
    assert layout_of("hex.py:make") is None
