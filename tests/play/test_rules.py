import random

import chess
import pytest

from sparring.play.boards import layout_of, read_board
from sparring.play.rules import checked_king, end_reason, plain_chess_moves


def board(id, *rows):
    choices = len(rows[0]) * (1 if id == "connect_four" else len(rows))
    return read_board(layout_of(id), "\n".join(rows), 0, choices)


@pytest.mark.parametrize(
    ("id", "rows", "winner", "last", "text", "cells"),
    [
        ("tic_tac_toe", ["OOX", ".X.", "X.."], 0, 4, "3 in a row.", [2, 4, 6]),
        ("tic_tac_toe", ["XOX", "XOO", "OXX"], None, 8, "The board is full.", []),
        ("connect_four", ["XX.XX", "OOOOX"], 1, 7, "4 in a row.", [5, 6, 7, 8]),
        ("hex", ["XOX", "OXO", ".X."], 0, 7, "The two red sides are joined.", [2, 4, 7]),
        ("hex", ["XXO", "OOX", "X.."], 1, 2, "The two blue sides are joined.", [3, 4, 2]),
        ("othello", ["XXO", "XXO", "XX."], 0, 0, "Black has 6 discs, and white 2.", []),
        ("go_9x9", [".X.O"] * 3 + [".XXO"], 0, 0, "Black has 9 points of area, and white 4.", []),
    ],
)
def test_a_result_has_its_line_or_its_count(id, rows, winner, last, text, cells):
    found = end_reason(board(id, *rows), winner, [last])
    assert (found.text, list(found.cells)) == (text, cells)


def test_check_and_the_moves_that_allow_it_agree_with_python_chess():
    rng, checks = random.Random(0), 0
    for _ in range(3):
        game = chess.Board()
        while not game.is_game_over() and game.ply() < 120:
            seat = int(game.turn == chess.BLACK)
            drawn = read_board(layout_of("chess"), str(game)[:: -1 if seat else 1], seat, 0)

            def cells(moves, drawn=drawn):
                return {drawn.locate(0, move.uci()).cells for move in moves}

            king = checked_king(drawn, seat)
            assert (king is not None) == game.is_check()
            assert king is None or drawn.cells[king] == "Kk"[seat]
            plain = (
                move
                for move in game.pseudo_legal_moves
                if not (game.is_castling(move) or game.is_en_passant(move))
                and not (game.is_zeroing(move) and abs(move.to_square - move.from_square) == 16)
            )
            assert cells(plain) <= plain_chess_moves(drawn, seat) <= cells(game.pseudo_legal_moves)
            checks += game.is_check()
            game.push(rng.choice(list(game.legal_moves)))
    assert checks
