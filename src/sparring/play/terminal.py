"""Playing against an agent in the terminal."""

import functools
import time
from collections.abc import Callable
from typing import TextIO

from sparring.core.text import wrapped, write_lines
from sparring.play.advice import Adviser
from sparring.play.boards import Layout, read_board
from sparring.play.live_game import CHANCE, LiveGame, Move
from sparring.play.messages import (
    HIDDEN_MOVES,
    HIDDEN_PICTURE,
    NO_HINTS,
    observation_text,
    result_text,
)
from sparring.play.rules import checked_king

_QUIT = ("q", "quit", "exit")
_HINT = ("hint", "?")
_PAUSE = 0.1  # seconds between the steps of a game that is only watched


def play_in_terminal(
    game: LiveGame,
    keyboard: TextIO | None,
    screen: TextIO,
    layout: Layout | None = None,
    adviser: Adviser | None = None,
) -> None:
    seat, adviser = game.person or 0, adviser or Adviser()
    if game.person is None:
        write_lines(["This game has one seat, so you watch the agent play."], screen)
    else:
        write_lines([f"You have seat {seat} of {game.spec.seats}; seat 0 is the first."], screen)
        write_lines(["Type hint or ? for a suggestion."] * adviser.gives_hints, screen)
    moves_are_hidden = game.hides_moves
    for note in [HIDDEN_MOVES] * moves_are_hidden + [HIDDEN_PICTURE] * game.hides_picture:
        write_lines(wrapped(note, 78), screen)
    write_lines([_move_text(game, move) for move in game.history()], screen)
    while not game.is_over:
        action: int | None = 0
        moves = game.legal_moves()
        if moves or game.person is None:
            write_lines(_board(game, seat), screen)
        if moves:
            if layout and _is_check(game, seat, layout):
                write_lines(["Check!"], screen)
            if outlook := adviser.outlook(game):
                write_lines([outlook.text], screen)
            action = _ask(moves, keyboard, screen, functools.partial(_hint, game, adviser))
        elif game.person is None and screen.isatty():
            time.sleep(_PAUSE)
        if action is None:
            write_lines(["You left the game."], screen)
            return
        seen = game.step(action)
        if not moves_are_hidden:
            write_lines([_move_text(game, move) for move in seen], screen)
    if moves_are_hidden:
        write_lines(
            ["", "The moves:", *(_move_text(game, move) for move in game.history())], screen
        )
    write_lines(
        [*_board(game, seat), *filter(None, [game.end_reason()]), result_text(game, seat)], screen
    )


def _move_text(game: LiveGame, move: Move) -> str:
    if move.seat == CHANCE:
        return f"Chance: {move.name}."
    is_own = move.seat == game.person
    who = "You" if is_own else f"The agent{f' in seat {move.seat}' * (game.spec.seats > 2)}"
    if game.has_own_words:
        return f"{who}: {move.name}"
    return f"{who} {'play' if is_own else 'plays'} {move.name}."


def _board(game: LiveGame, seat: int) -> list[str]:
    picture = game.picture(seat)
    if picture is None:
        picture = observation_text(game, seat)
    return ["", *picture.splitlines()]


def _is_check(game: LiveGame, seat: int, layout: Layout) -> bool:
    choices = game.spec.role_of(seat).action.choices
    board = read_board(layout, game.picture(seat) or "", seat, choices)
    return board is not None and checked_king(board, seat) is not None


def _hint(game: LiveGame, adviser: Adviser) -> str:
    if not (advice := adviser.hint(game)):
        return NO_HINTS
    hint = f"Hint: {game.legal_moves()[advice.action].removesuffix('.')}."
    return f"{hint} {advice.outlook.text}" if advice.outlook else hint


def _ask(
    moves: dict[int, str],
    keyboard: TextIO | None,
    screen: TextIO,
    hint: Callable[[], str] = lambda: NO_HINTS,
) -> int | None:
    """None if the person quits."""
    numbers = {str(action): action for action in moves} if _are_phrases(moves) else {}
    numbered = (f"[{action}] {name}" for action, name in moves.items())
    listed = "Legal moves: " + ("  ".join(numbered) if numbers else " ".join(moves.values()))
    while True:
        write_lines(wrapped(listed, 78, indent="  "), screen)
        print("Your move (q to quit): ", end="", file=screen, flush=True)
        line = keyboard.readline() if keyboard else ""
        if not (keyboard and keyboard.isatty() and line):
            write_lines([line.strip()], screen)  # in place of the terminal's echo
        if (action := _move_named(line, moves)) is not None:
            return action
        typed = _normalised(line)
        if typed in numbers:
            return numbers[typed]
        if not line or typed in _QUIT:
            return None
        if typed in _HINT:
            write_lines([hint()], screen)
        elif typed:
            write_lines([f"{line.strip()[:40]!r} is not a legal move."], screen)


def _are_phrases(moves: dict[int, str]) -> bool:
    """Names of several words get numbers, which set them apart and are quicker to type."""
    names = moves.values()
    return any(" " in name for name in names) and not any(name.isdigit() for name in names)


def _move_named(typed: str, moves: dict[int, str]) -> int | None:
    """Case and spaces count only where they tell two moves apart, as in bxc3 and Bxc3."""
    alike = [action for action, name in moves.items() if _normalised(name) == _normalised(typed)]
    if not alike:  # a remark may be left out, as in "Pass (fold)"
        short = {action: name.partition(" (")[0] for action, name in moves.items()}
        alike = [
            action for action, name in short.items() if _normalised(name) == _normalised(typed)
        ]
    if len(alike) > 1:
        alike = [action for action in alike if moves[action].split() == typed.split()]
    return alike[0] if alike else None


def _normalised(text: str) -> str:
    return "".join(text.split()).casefold()
