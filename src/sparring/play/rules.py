"""What a board shows: a king in check, the winning line, the final count."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sparring.play.boards import Board

Steps = Sequence[tuple[int, int]]  # down and across

_SIDES = ((0, 1), (1, 0), (0, -1), (-1, 0))
_CORNERS = ((1, 1), (1, -1), (-1, -1), (-1, 1))
_HEX = (*_SIDES, (-1, 1), (1, -1))
_KNIGHT = tuple((a, b) for a in (-2, -1, 1, 2) for b in (-2, -1, 1, 2) if abs(a) != abs(b))
_CHESS = {"r": _SIDES, "b": _CORNERS, "q": _SIDES + _CORNERS, "k": _SIDES + _CORNERS, "n": _KNIGHT}


class EndReason(NamedTuple):
    text: str | None = None
    cells: Sequence[int] = ()  # of the winning line


def end_reason(board: Board, winner: int | None, last: Sequence[int]) -> EndReason:
    """Why the game ended. `last` holds the cells of its last move."""
    goal, mark = board.layout.goal, str(winner)
    if goal in ("discs", "area"):
        cells = board.cells if goal == "discs" else _with_territory(board)
        unit = "discs" if goal == "discs" else "points of area"
        return EndReason(f"Black has {cells.count('0')} {unit}, and white {cells.count('1')}.")
    if goal == "line" and winner is None and "." not in board.cells:
        return EndReason("The board is full.")
    if goal == "line" and last and board.cells[last[-1]] == mark:
        line = max((_line(board, last[-1], *step) for step in _SIDES[:2] + _CORNERS[:2]), key=len)
        return EndReason(f"{len(line)} in a row.", sorted(line))
    if goal == "path" and winner is not None:
        return EndReason(
            f"The two {board.layout.colours[winner]} sides are joined.", _path(board, winner)
        )
    return EndReason()


def checked_king(board: Board, viewer: int) -> int | None:
    """The cell of the king that is in check, if any."""
    if board.layout.style != "chess":
        return None
    for source, piece in enumerate(board.cells):
        for target in _attacks(board, source, viewer):
            if board.cells[target] == ("k" if piece.isupper() else "K"):
                return target
    return None


def plain_chess_moves(board: Board, viewer: int) -> set[tuple[int, int]]:
    """The viewer's moves, even those that leave the king in check. Special moves are left out."""
    cells, moves = board.cells, set()
    own = board.layout.second if viewer else board.layout.first
    for source in (at for at, piece in enumerate(cells) if piece in own):
        targets = [at for at in _attacks(board, source, viewer) if cells[at] not in own]
        if cells[source] in "Pp":  # which takes diagonally, and otherwise goes straight on
            targets = [at for at in targets if cells[at] != "."]
            targets += [at for at in _near(board, source, [(-1, 0)]) if cells[at] == "."]
        moves |= {(source, target) for target in targets}
    return moves


def _attacks(board: Board, source: int, viewer: int) -> Iterator[int]:
    piece = board.cells[source]
    if piece in "Pp":
        ahead = -1 if piece.isupper() == (viewer == 0) else 1  # the viewer's pawns go up
        yield from _near(board, source, [(ahead, -1), (ahead, 1)])
    for step in _CHESS.get(piece.lower(), ()):
        for target in _ray(board, source, *step):
            yield target
            if piece in "KkNn" or board.cells[target] != ".":
                break


def _line(board: Board, through: int, down: int, across: int) -> list[int]:
    line = [through]
    for way in (1, -1):
        for at in _ray(board, through, way * down, way * across):
            if board.cells[at] != board.cells[through]:
                break
            line.append(at)
    return line


def _path(board: Board, seat: int) -> list[int]:
    """A shortest one. Seat 0 joins the first row to the last, and seat 1 the columns."""
    width, last = len(board.columns), len((board.rows, board.columns)[seat]) - 1
    depth = {
        at: divmod(at, width)[seat] for at, mark in enumerate(board.cells) if mark == str(seat)
    }
    paths = _flood(board, [at for at in depth if depth[at] == 0], _HEX)
    return next((path for at, path in paths.items() if depth[at] == last), [])


def _with_territory(board: Board) -> str:
    """The cells, with each empty region that touches only one colour filled with it."""
    cells = list(board.cells)
    done: set[int] = set()
    for start, mark in enumerate(board.cells):
        if mark == "." and start not in done:
            region = _flood(board, [start], _SIDES)
            done.update(region)
            around = {board.cells[n] for at in region for n in _near(board, at, _SIDES)} - {"."}
            for at in region if len(around) == 1 else ():
                (cells[at],) = around
    return "".join(cells)


def _flood(board: Board, starts: list[int], steps: Steps) -> dict[int, list[int]]:
    """A shortest path to each cell that is joined to `starts` by its own kind, nearest first."""
    paths, queue = {at: [at] for at in starts}, list(starts)
    for at in queue:
        for near in _near(board, at, steps):
            if near not in paths and board.cells[near] == board.cells[at]:
                paths[near] = [*paths[at], near]
                queue.append(near)
    return paths


def _near(board: Board, at: int, steps: Steps) -> list[int]:
    firsts = (next(_ray(board, at, *step), None) for step in steps)
    return [first for first in firsts if first is not None]


def _ray(board: Board, start: int, down: int, across: int) -> Iterator[int]:
    """The cells after `start`, up to the edge."""
    width = len(board.columns)
    row, column = divmod(start, width)
    while 0 <= (row := row + down) < len(board.rows) and 0 <= (column := column + across) < width:
        yield row * width + column
