"""Text for PettingZoo's board games: the board, and the names of moves."""

from typing import Any

import numpy as np

_MARKS = np.array([".", "X", "O"])  # empty, the first seat, the second


def board_text(env: Any, seat: int) -> str | None:
    """None for any other game. A subclass may keep its board elsewhere, so it has none."""
    game = env.unwrapped
    match _module(game):
        case "chess.chess":  # from the viewer's side
            return str(game.board)[:: -1 if seat else 1]
        case "tictactoe.tictactoe":
            cells, moves = np.reshape(game.board.squares, (3, 3)), "Squares count along the rows"
        case "connect_four.connect_four":
            cells, moves = np.reshape(game.board, (6, 7)), "Columns count from the left"
        case "go.go":
            cells = game._go.board
            moves = f"{cells.size} passes. Points count along the rows"
        case _:
            return None
    rows = (" ".join(row) for row in _MARKS[cells])
    return "\n".join([*rows, f"You are {_MARKS[seat + 1]}. {moves}, from 0."])


def move_text(env: Any, seat: int, action: int) -> str | None:
    """Chess's moves as in UCI. The other games' numbers are plain enough."""
    if _module(env.unwrapped) != "chess.chess":
        return None
    from pettingzoo.classic.chess.chess_utils import action_to_move

    return action_to_move(env.unwrapped.board, action, seat).uci()


def _module(game: Any) -> str:
    return type(game).__module__.removeprefix("pettingzoo.classic.")
