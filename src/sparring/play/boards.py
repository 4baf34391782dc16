"""Well-known board games, parsed from the text that they draw for a terminal."""

import re
import string
from typing import Literal, NamedTuple

Style = Literal["drop", "marks", "discs", "stones", "hex", "chess"]

_EMPTY = ".+-"


class Layout(NamedTuple):
    """Except in chess and Connect Four, an action is the index of a cell, row by row."""

    style: Style
    goal: Literal["line", "path", "discs", "area", "mate"]
    colours: tuple[str, str] = ("black", "white")
    first: str = "Xx"  # how the text draws the first seat's pieces
    second: str = "Oo"
    upwards: bool = False  # action 0 is in the bottom row
    extra_move: str = "pass"  # the action after the cells


class BoardMove(NamedTuple):
    name: str
    cells: tuple[int, ...]  # the cells to click: none, the target, or a piece and its target


_DROP = Layout("drop", "line", ("red", "yellow"))
_MARKS = Layout("marks", "line", ("crosses", "noughts"))
_DISCS, _STONES = Layout("discs", "discs"), Layout("stones", "area")
_HEX = Layout("hex", "path", ("red", "blue"), extra_move="swap")
_CHESS = Layout("chess", "mate", ("white", "black"), "PNBRQK", "pnbrqk")
_LAYOUTS = {
    "chess": _CHESS,
    "connect_four": _DROP,
    "gardner_chess": _CHESS,
    "go_9x9": _STONES,
    "go_19x19": _STONES,
    "hex": _HEX,
    "othello": _DISCS,
    "tic_tac_toe": _MARKS,
    "openspiel:connect_four": _DROP,
    "openspiel:go": _STONES._replace(upwards=True),
    "openspiel:gomoku": Layout("stones", "line", first="b", second="w"),
    "openspiel:hex": _HEX._replace(first="Xxyz", second="Oopq"),
    "openspiel:mnk": _MARKS,
    "openspiel:othello": _DISCS,
    "openspiel:tic_tac_toe": _MARKS,
    "pettingzoo:classic/chess": _CHESS,
    "pettingzoo:classic/connect_four": _DROP,
    "pettingzoo:classic/go": _STONES,
    "pettingzoo:classic/tictactoe": _MARKS,
}


class Board(NamedTuple):
    layout: Layout
    cells: str  # row by row from the top: the seat "0" or "1", a chess letter, or "." if empty
    columns: list[str]  # their labels
    rows: list[str]

    def locate(self, action: int, name: str) -> BoardMove:
        """The cells of a legal move, and a name that is the same in every game library."""
        width, height = len(self.columns), len(self.rows)
        if self.layout.style == "chess":
            return BoardMove(name, (self._square(name[:2]), self._square(name[2:4])))
        if self.layout.style == "drop":
            lowest = self.cells[action::width].rindex(".")
            return BoardMove(self.columns[action], (lowest * width + action,))
        row, column = divmod(action, width)
        if row >= height:
            return BoardMove(self.layout.extra_move, ())
        row = height - 1 - row if self.layout.upwards else row
        return BoardMove(self.columns[column] + self.rows[row], (row * width + column,))

    def _square(self, name: str) -> int:
        return self.rows.index(name[1]) * len(self.columns) + self.columns.index(name[0])


def layout_of(id: str) -> Layout | None:
    """By the game's id, without its version or its parameters."""
    return _LAYOUTS.get(re.sub(r"[-_]v\d+$|\(.*", "", id))


def read_board(layout: Layout, text: str, seat: int, choices: int) -> Board | None:
    """Parse the text drawn for `seat`. None if it does not fit the layout, as in a variant."""
    pieces = re.escape(layout.first + layout.second + _EMPTY)
    found = re.findall(rf"^[ \d]*([{pieces}][{pieces} ]*)\d*$", text, re.MULTILINE)
    lines = [line.replace(" ", "") for line in found]
    if len(lines) < 2 or len(set(map(len, lines))) != 1:
        return None
    width, height, cells = len(lines[0]), len(lines), "".join(lines)
    columns, rows = _labels(layout.style, width, height)
    if layout.style == "chess":  # which is drawn from the viewer's side
        way = -1 if seat else 1
        return Board(layout, cells, columns[::way], rows[::way])
    if choices not in ((width,) if layout.style == "drop" else (len(cells), len(cells) + 1)):
        return None
    seats = ("0" if c in layout.first else "1" if c in layout.second else "." for c in cells)
    return Board(layout, "".join(seats), columns, rows)


def _labels(style: Style, width: int, height: int) -> tuple[list[str], list[str]]:
    if style == "drop":
        return [str(column + 1) for column in range(width)], [""] * height
    letters = [c for c in string.ascii_lowercase if (c, style) != ("i", "stones")]  # as in Go
    columns = [a + b for a in ["", *letters] for b in letters][:width]
    rows = [str(row + 1) for row in range(height)]
    return columns, rows[::-1] if style in ("stones", "chess") else rows
