"""Text for PettingZoo's board games, which themselves only paint."""

from typing import Any

import numpy as np

_MARKS = np.array([".", "X", "O"])  # empty, the first seat, the second


def board_text(env: Any, seat: int) -> str | None:
    """None for any other game. A subclass may keep its board elsewhere, so it has none."""
    game = env.unwrapped
    match type(game).__module__.removeprefix("pettingzoo.classic."):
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
