"""Playing against an agent in the terminal."""

import textwrap
import time
from typing import TextIO

import numpy as np

from sparring.present.game import LiveGame
from sparring.present.text import amount, counted, write_lines
from sparring.rollout.seating import scores

_QUIT = ("q", "quit", "exit")
_PAUSE = 0.1  # seconds between the steps of a game that is only watched


def play_in_terminal(game: LiveGame, keyboard: TextIO | None, screen: TextIO) -> None:
    seat = game.person or 0
    if game.person is None:
        write_lines(["This game has one seat, so you watch the agent play."], screen)
    else:
        write_lines([f"You have seat {seat} of {game.spec.seats}; seat 0 is the first."], screen)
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
        for move in game.step(action):
            where = f" in seat {move.seat}" if game.spec.seats > 2 else ""
            write_lines([f"The agent{where} plays {move.name}."], screen)
    write_lines([*_board(game, seat), _result(game, seat)], screen)


def _board(game: LiveGame, seat: int) -> list[str]:
    picture = game.picture(seat)
    if picture is None:
        picture = "\n".join(_field(*each) for each in game.observation(seat).items())
    return ["", *picture.splitlines()]


def _field(name: str, array: np.ndarray) -> str:
    if array.dtype == bool:
        array = array.astype(int)
    if array.ndim == 3:  # a board reads better as one plane a channel
        name, array = f"{name}, by channel", np.moveaxis(array, -1, 0)
    text = np.array2string(array, precision=3, suppress_small=True, threshold=20_000)
    return f"{name}:\n{text}" if "\n" in text else f"{name}: {text}"


def _ask(moves: dict[int, str], keyboard: TextIO | None, screen: TextIO) -> int | None:
    """None if the person quits."""
    actions = {_folded(name): action for action, name in moves.items()}
    listed = "Legal moves: " + " ".join(moves.values())
    while True:
        write_lines(textwrap.wrap(listed, 78, subsequent_indent="  "), screen)
        print("Your move (q to quit): ", end="", file=screen, flush=True)
        line = keyboard.readline() if keyboard else ""
        if not (keyboard and keyboard.isatty() and line):
            write_lines([line.strip()], screen)  # in place of the terminal's echo
        typed = _folded(line)
        if typed in actions:
            return actions[typed]
        if not line or typed in _QUIT:
            return None
        if typed:
            write_lines([f"{line.strip()[:40]!r} is not a legal move."], screen)


def _folded(text: str) -> str:
    return "".join(text.split()).casefold()


def _result(game: LiveGame, seat: int) -> str:
    steps = counted(game.steps, "step")
    ending = f"The game {'is over' if game.ended else 'was cut off'} after {steps}"
    total = amount(float(game.returns[seat]))
    if not game.spec.is_scored:
        return f"{ending}, with a return of {total}."
    score = scores(game.spec, game.returns)[seat]
    verdict = "You win" if score == 1 else "You lose" if score == 0 else "It is a draw"
    return f"{ending}. {verdict}, with a return of {total}."
