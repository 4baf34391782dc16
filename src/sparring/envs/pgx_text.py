"""pgx's games as text for a terminal: the board, and the name of each move."""

import math
import string
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

_MARKS = "XO"  # by seat
_LETTERS = list(string.ascii_lowercase)


class Viewer(NamedTuple):
    seat: int
    player: int  # pgx's id for the seat


class Text(NamedTuple):
    """Each takes pgx's own state. `ending` says why a game ended, and takes pgx's env too."""

    draw: Callable[[Any, Viewer], str]
    name: Callable[[Any, int], str]
    ending: Callable[[Any, Viewer, Any], str | None] = lambda *_: None


def text_for(game: Any) -> Text | None:
    """Chosen by the state's class, so a subclassed game that keeps it keeps its picture."""
    return _TEXTS.get(type(game).__module__.removeprefix("pgx."))


def _grid(cells: Any, columns: Sequence[Any] = (), rows: Sequence[Any] = (), slant: int = 0) -> str:
    """Align `cells` under and beside their labels, each row `slant` further to the right."""
    table = [*([columns] if columns else []), *cells]
    labels = [*[""] * (len(table) - len(rows)), *map(str, rows)]
    width = max(len(str(cell)) for line in table for cell in line)
    margin = max(map(len, labels))
    lines = (
        " " * slant * index + f"{label:>{margin}}  " + " ".join(f"{c!s:>{width}}" for c in line)
        for index, (label, line) in enumerate(zip(labels, table, strict=True))
    )
    return "\n".join(line.rstrip() for line in lines)


def _marks(board: Any, rows: int = 0) -> np.ndarray:
    """Positive entries are the first seat's. The board is square unless `rows` is given."""
    signs = np.sign(np.asarray(board)).reshape(rows or math.isqrt(len(board)), -1)
    return np.array([".", *_MARKS])[signs]


def _signed(seats: Any) -> np.ndarray:
    """From a board of seat numbers, in which -1 is empty."""
    return np.array([1, -1, 0])[np.asarray(seats)]


def _axes(game: Any) -> tuple[list[str], list[int]]:
    """Column and row labels. Go leaves out the letter i, and counts rows from the bottom."""
    size = math.isqrt(len(game._x.board))
    is_go = type(game).__module__ == "pgx.go"
    letters = [letter for letter in _LETTERS if not (is_go and letter == "i")]
    columns = [a + b for a in ["", *letters] for b in letters]
    return columns[:size], sorted(range(1, size + 1), reverse=is_go)


def _point(game: Any, action: int, other: str = "pass") -> str:
    columns, rows = _axes(game)
    row, column = divmod(action, len(columns))
    return f"{columns[column]}{rows[row]}" if row < len(rows) else other


def _you_are(viewer: Viewer) -> str:
    return f"You are {_MARKS[viewer.seat]}."


def _tic_tac_toe(game: Any, viewer: Viewer) -> str:
    return f"{_grid(_marks(_signed(game._x.board)), *_axes(game))}\n{_you_are(viewer)}"


def _connect_four(game: Any, viewer: Viewer) -> str:
    return f"{_grid(_marks(_signed(game._x.board), rows=6), range(1, 8))}\n{_you_are(viewer)}"


def _othello(game: Any, viewer: Viewer) -> str:
    marks = _marks(-game._x.board if game._x.turn else game._x.board)  # the mover is positive
    discs = ", ".join(f"{mark} {np.sum(marks == mark)}" for mark in _MARKS)
    return f"{_grid(marks, *_axes(game))}\n{_you_are(viewer)} Discs: {discs}."


def _hex(game: Any, viewer: Viewer) -> str:
    marks = _marks(-game._x.board if game._x.color else game._x.board)  # the mover is positive
    goal = "X joins top and bottom; O joins left and right."
    return f"{_grid(marks, *_axes(game), slant=1)}\n{_you_are(viewer)} {goal}"


def _go(game: Any, viewer: Viewer) -> str:
    by_x, by_o = game._x.num_captured
    notes = f"Captured by X: {by_x}, by O: {by_o}."
    return f"{_grid(_marks(game._x.board), *_axes(game))}\n{_you_are(viewer)} {notes}"


def _go_ending(game: Any, viewer: Viewer, rules: Any) -> str:
    if game._x.is_psk:
        return "The last move repeated a position, which loses."
    return f"White (O) adds a komi of {rules._game.komi:g}."


def _tiles(game: Any, viewer: Viewer) -> str:
    powers = np.asarray(game._board).reshape(4, 4).tolist()
    return _grid([[f"{2**power if power else '.':>4}" for power in row] for row in powers])


def _chess_position(game: Any) -> tuple[np.ndarray, bool]:
    """The board as [file, rank] with White positive, and whether Black is to move."""
    is_gardner = hasattr(game, "_board")
    board, black = (game._board, game._turn) if is_gardner else (game._x.board, game._x.color)
    board = np.asarray(board).reshape(math.isqrt(len(board)), -1)
    return (-board[:, ::-1] if black else board), bool(black)


def _chess(game: Any, viewer: Viewer) -> str:
    board, _ = _chess_position(game)
    pieces = np.array(list(".PNBRQKkqrbnp"))[board.T]
    files, ranks = _LETTERS[: len(board)], range(1, len(board) + 1)
    if viewer.seat == 0:
        return f"{_grid(pieces[::-1], files, ranks[::-1])}\nYou are White, in upper case."
    return f"{_grid(pieces[:, ::-1], files[::-1], ranks)}\nYou are Black, in lower case."


def _chess_move(game: Any, action: int) -> str:
    """As in UCI: e2e4, e1g1 to castle, a7a8q to promote."""
    board, black = _chess_position(game)
    size = len(board)
    if size == 8:
        from pgx._src.games.chess import FROM_PLANE as TARGETS
    else:
        from pgx.gardner_chess import TO_MAP as TARGETS
    source, plane = divmod(action, TARGETS.shape[1])
    # Squares are numbered from the mover's side.
    squares = [divmod(square, size) for square in (source, np.asarray(TARGETS)[source, plane])]
    start, end = [(file, size - 1 - rank if black else rank) for file, rank in squares]
    name = "".join(f"{_LETTERS[file]}{rank + 1}" for file, rank in (start, end))
    if abs(board[start]) == 1 and end[1] in (0, size - 1):
        return name + ("rbn"[plane // 3] if plane < 9 else "q")
    return name


def _chess_ending(game: Any, viewer: Viewer, rules: Any) -> str:
    if game.rewards.any():
        return "Checkmate."
    if hasattr(game, "_board"):
        from pgx import gardner_chess as chess

        state, clock, hashes = game, game._halfmove_count, game._hash_history
    else:
        from pgx._src.games import chess

        state, clock, hashes = game._x, game._x.halfmove_count, game._x.hash_history
    if clock >= 100:
        return "Fifty moves without a capture or a pawn's move."
    if np.all(hashes == hashes[0], axis=1).sum() >= 3:
        return "Threefold repetition."
    if jax.jit(chess.has_insufficient_pieces)(state):
        return "Insufficient material."
    return (
        "The limit on moves." if game._step_count >= chess.MAX_TERMINATION_STEPS else "Stalemate."
    )


def _backgammon(game: Any, viewer: Viewer) -> str:
    """Numbered from the viewer's side, who moves from 24 down to 1."""
    points, bar, off = np.split(np.asarray(game._board), [24, 26])  # the mover is positive
    moving = game.current_player == viewer.player
    points, bar, off = (points[::-1], bar, off) if moving else (-points, bar[::-1], off[::-1])
    yours, theirs = _MARKS[viewer.seat], _MARKS[1 - viewer.seat]
    stacks = [f"{abs(n)}{yours if n > 0 else theirs}".rjust(3) if n else "." for n in points]
    dice = " ".join(str(die + 1) for die in game._playable_dice.tolist() if die >= 0)
    lines = [
        _grid([range(13, 25), stacks[12:], [], stacks[11::-1], range(12, 0, -1)]),
        f"{_you_are(viewer)} You move from 24 to 1. {theirs} calls your point n 25-n.",
        f"Bar: {yours} {abs(bar[0])}, {theirs} {abs(bar[1])}. "
        f"Off: {yours} {abs(off[0])}, {theirs} {abs(off[1])}.",
    ]
    if not game.terminated:
        lines.append(f"Dice for {yours if moving else theirs}: {dice}")
    return "\n".join(lines)


def _backgammon_move(game: Any, action: int) -> str:
    """In the mover's numbering. A second way to pass or bear off adds its die: 3/off(5)."""
    source, die = action // 6, action % 6 + 1
    point = 26 - source  # 25 is the bar, and 26 no move at all
    if source == 0:
        name, lowest_die = "pass", 1
    elif die >= point:
        name, lowest_die = f"{point}/off", point
    else:
        return f"{'bar' if source == 1 else point}/{point - die}"
    smaller_dice = np.asarray(game.legal_action_mask)[6 * source + lowest_die - 1 : action]
    return f"{name}({die})" if smaller_dice.any() else name


def _hand(cards: str, chips: Any, viewer: Viewer) -> str:
    yours, theirs = chips[viewer.player], chips[1 - viewer.player]
    return f"{cards}\nIn the pot: {yours} from you, {theirs} from your opponent."


def _showdown(game: Any, viewer: Viewer, rules: Any) -> str:
    chips = game._chips if hasattr(game, "_chips") else game._pot
    players = (viewer.player, 1 - viewer.player)
    if chips[0] != chips[1]:
        return "You folded." if chips[players[0]] < chips[players[1]] else "Your opponent folded."
    yours, theirs = ("JQK"[game._cards[player]] for player in players)
    return f"Showdown: you have {yours}, your opponent has {theirs}."


def _kuhn(game: Any, viewer: Viewer) -> str:
    return _hand(f"Your card: {'JQK'[game._cards[viewer.player]]}", game._pot + 1, viewer)


def _kuhn_move(game: Any, action: int) -> str:
    return (("call", "fold") if game._pot.any() else ("bet", "check"))[action]


def _leduc(game: Any, viewer: Viewer) -> str:
    # A fold also advances the round, but turns no card.
    public = "JQK"[game._cards[2]] if game._round > game.terminated else "not dealt yet"
    cards = f"Your card: {'JQK'[game._cards[viewer.player]]}\nPublic card: {public}"
    return _hand(cards, game._chips, viewer)


def _leduc_move(game: Any, action: int) -> str:
    level = game._chips[0] == game._chips[1]
    return (("check", "bet", "fold") if level else ("call", "raise", "fold"))[action]


_TEXTS = {
    "backgammon": Text(_backgammon, _backgammon_move),
    "chess": Text(_chess, _chess_move, _chess_ending),
    "connect_four": Text(_connect_four, lambda _, action: str(action + 1)),
    "gardner_chess": Text(_chess, _chess_move, _chess_ending),
    "go": Text(_go, _point, _go_ending),
    "hex": Text(_hex, lambda game, action: _point(game, action, "swap")),
    "kuhn_poker": Text(_kuhn, _kuhn_move, _showdown),
    "leduc_holdem": Text(_leduc, _leduc_move, _showdown),
    "othello": Text(_othello, _point),
    "play2048": Text(_tiles, lambda _, action: ("left", "up", "right", "down")[action]),
    "tic_tac_toe": Text(_tic_tac_toe, _point),
}
