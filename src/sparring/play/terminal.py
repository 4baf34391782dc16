"""Playing against an agent in the terminal."""

import time
from typing import TextIO

from sparring.core.text import wrapped, write_lines
from sparring.play.live_game import CHANCE, LiveGame, Move
from sparring.play.narration import HIDDEN_MOVES, HIDDEN_PICTURE, observation_text, result

_QUIT = ("q", "quit", "exit")
_PAUSE = 0.1  # seconds between the steps of a game that is only watched


def play_in_terminal(game: LiveGame, keyboard: TextIO | None, screen: TextIO) -> None:
    seat = game.person or 0
    if game.person is None:
        write_lines(["This game has one seat, so you watch the agent play."], screen)
    else:
        write_lines([f"You have seat {seat} of {game.spec.seats}; seat 0 is the first."], screen)
    waits = game.hides_moves
    for note in [HIDDEN_MOVES] * waits + [HIDDEN_PICTURE] * game.hides_picture:
        write_lines(wrapped(note, 78), screen)
    write_lines([_told(game, move) for move in game.history()], screen)
    while not game.is_over:
        action: int | None = 0
        moves = game.legal_moves()
        if moves or game.person is None:
            write_lines(_board(game, seat), screen)
        if moves:
            action = _ask(moves, keyboard, screen)
        elif game.person is None and screen.isatty():
            time.sleep(_PAUSE)
        if action is None:
            write_lines(["You left the game."], screen)
            return
        seen = game.step(action)
        if not waits:
            write_lines([_told(game, move) for move in seen], screen)
    if waits:
        write_lines(["", "The moves:", *(_told(game, move) for move in game.history())], screen)
    write_lines(
        [*_board(game, seat), *filter(None, [game.end_reason()]), result(game, seat)], screen
    )


def _told(game: LiveGame, move: Move) -> str:
    if move.seat == CHANCE:
        return f"Chance: {move.name}."
    if move.seat == game.person:
        return f"You play {move.name}."
    return f"The agent{f' in seat {move.seat}' * (game.spec.seats > 2)} plays {move.name}."


def _board(game: LiveGame, seat: int) -> list[str]:
    picture = game.picture(seat)
    if picture is None:
        picture = observation_text(game, seat)
    return ["", *picture.splitlines()]


def _ask(moves: dict[int, str], keyboard: TextIO | None, screen: TextIO) -> int | None:
    """None if the person quits."""
    listed = "Legal moves: " + " ".join(moves.values())
    while True:
        write_lines(wrapped(listed, 78, indent="  "), screen)
        print("Your move (q to quit): ", end="", file=screen, flush=True)
        line = keyboard.readline() if keyboard else ""
        if not (keyboard and keyboard.isatty() and line):
            write_lines([line.strip()], screen)  # in place of the terminal's echo
        if (action := _move_named(line, moves)) is not None:
            return action
        typed = _folded(line)
        if not line or typed in _QUIT:
            return None
        if typed:
            write_lines([f"{line.strip()[:40]!r} is not a legal move."], screen)


def _move_named(typed: str, moves: dict[int, str]) -> int | None:
    """Case and spaces count only where they tell two moves apart, as in bxc3 and Bxc3."""
    alike = [action for action, name in moves.items() if _folded(name) == _folded(typed)]
    if not alike:  # a remark may be left out, as in "Pass (fold)"
        short = {action: name.partition(" (")[0] for action, name in moves.items()}
        alike = [action for action, name in short.items() if _folded(name) == _folded(typed)]
    if len(alike) > 1:
        alike = [action for action in alike if moves[action].split() == typed.split()]
    return alike[0] if alike else None


def _folded(text: str) -> str:
    return "".join(text.split()).casefold()
