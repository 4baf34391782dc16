"""One person's games in a browser: their requests, and the state that is sent to the page."""

import collections
import secrets
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from sparring.core.text import amount, counted
from sparring.play.advice import Adviser, Outlook
from sparring.play.boards import Board, BoardMove, layout_of, read_board
from sparring.play.live_game import CHANCE, LiveGame, Move, playable_seats
from sparring.play.messages import (
    HIDDEN_MOVES,
    HIDDEN_PICTURE,
    NO_HINTS,
    ending_text,
    observation_text,
    result_text,
    winner_text,
    winners,
)
from sparring.play.opponents import Opponent, Opponents
from sparring.play.rules import EndReason, checked_king, end_reason, plain_chess_moves
from sparring.players import Player
from sparring.rollout.runtime import EnvRuntime

_MOST_MOVES = 200  # the page lists only the latest
_MOST_OPTIONS = 9  # for each move, it shows only the likeliest alternatives


class RequestError(Exception):
    """A request that was rejected. The game is unchanged."""

    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class PlaySession:
    """Each request must quote `turn`, a token that changes with every move and every game."""

    def __init__(
        self,
        id: str,
        runtime: EnvRuntime,
        opponents: Opponents,
        person: int | None,
        seeds: Iterator[int],
        max_steps: int,
        adviser: Adviser | None = None,
    ) -> None:
        self._id, self._layout = id, layout_of(id)
        self._opponents, self._seeds, self._adviser = opponents, seeds, adviser or Adviser()
        self._level, self._opponent = next(iter(opponents.available().items()))
        self._game = LiveGame(runtime, self._opponent.player, person, next(seeds), max_steps)
        spec = self._game.spec
        self._seats = playable_seats(spec) if spec.seats > 1 else []
        self._boards: dict[int, Board | None] = {}  # by the number of steps before it
        self._outlook: Outlook | None = None  # as of the person's latest turn
        self._hint: BoardMove | None = None
        self._refresh()

    def new(self, turn: str, seat: int | None, level: str) -> None:
        """With no seat, the person watches."""
        self._require_current(turn)
        if seat is not None and seat not in self._seats:
            raise RequestError(HTTPStatus.UNPROCESSABLE_ENTITY, "You cannot play in that seat.")
        opponent = self._find_opponent(level)
        self._game.restart(opponent.player, seat, next(self._seeds))
        self._level, self._opponent, self._boards = level, opponent, {}
        self._outlook = None
        self._adviser.restart()
        self._refresh()

    def switch(self, turn: str, level: str) -> None:
        """Another opponent takes over the game as it stands."""
        self._require_current(turn)
        opponent = self._find_opponent(level)
        self._game.set_agent(opponent.player)
        self._level, self._opponent = level, opponent

    def move(self, turn: str, action: int | None) -> None:
        """There is no `action` when only the agent is to move."""
        self._require_current(turn)
        if reason := self._why_illegal(action):
            raise RequestError(HTTPStatus.UNPROCESSABLE_ENTITY, reason)
        self._game.step(action or 0)
        self._refresh()

    def hint(self, turn: str) -> None:
        self._require_current(turn)
        if not self._legal:
            raise RequestError(HTTPStatus.UNPROCESSABLE_ENTITY, "It is not your turn.")
        if not (advice := self._adviser.hint(self._game)):
            raise RequestError(HTTPStatus.UNPROCESSABLE_ENTITY, NO_HINTS)
        self._hint, self._outlook = self._legal[advice.action], advice.outlook

    def levels(self) -> list[str]:
        return list(dict.fromkeys([*self._opponents.available(), self._level]))

    def state(self) -> dict[str, Any]:
        game, moves = self._game, self._game.history()
        numbered = list(enumerate(moves, 1))[-_MOST_MOVES:]
        notes = {HIDDEN_MOVES: game.hides_moves, HIDDEN_PICTURE: game.hides_picture}
        return {
            "turn": self._turn,
            "game": self._id,
            "seats": self._seats,
            "seat": game.person,
            "isSolo": game.spec.seats == 1,
            "levels": self.levels(),
            "level": self._level,
            "playStyle": _play_style(game.agent),
            "hidesProbabilities": game.hides_probabilities,
            "hasOwnWords": game.has_own_words,
            "warning": self._opponent.warning,
            "notes": [note for note, applies in notes.items() if applies],
            "board": self._board and self._board_state(self._board, moves),
            "text": self._text,
            "image": self._image,
            "legal": [
                {"action": action, **located._asdict()} for action, located in self._legal.items()
            ],
            "givesHints": self._adviser.gives_hints and game.person is not None,
            "hint": self._hint and self._hint._asdict(),
            "outlook": self._outlook and self._outlook._asdict(),
            "moves": [self._move_state(number, move) for number, move in numbered],
            "result": self._result(moves) if game.is_over else None,
        }

    @property
    def _board(self) -> Board | None:
        return self._boards.get(self._game.steps)

    def _find_opponent(self, level: str) -> Opponent:
        opponents = {self._level: self._opponent, **self._opponents.available()}
        if level not in opponents:
            raise RequestError(HTTPStatus.UNPROCESSABLE_ENTITY, "There is no such opponent.")
        return opponents[level]

    def _require_current(self, turn: str) -> None:
        if turn != self._turn:
            raise RequestError(
                HTTPStatus.CONFLICT, "The game had moved on, perhaps in another tab. Look again."
            )

    def _why_illegal(self, action: int | None) -> str | None:
        if self._game.is_over:
            return "The game is over. Start a new one."
        if not self._legal:
            return None if action is None else "It is not your turn."
        if action is None:
            return "It is your turn."
        return None if action in self._legal else "That move is not legal here."

    def _refresh(self) -> None:
        game, seat = self._game, self._game.person or 0
        # Even how many moves the agent makes, and in which seats, may be a secret.
        while game.has_secret_moves and not game.legal_moves():
            game.step()
        self._turn = secrets.token_hex(8)
        text = game.picture(seat)
        if self._layout and text:
            choices = game.spec.role_of(seat).action.choices
            self._boards[game.steps] = read_board(self._layout, text, seat, choices)
        self._image = None if text else game.image()
        self._text = None if self._board or self._image else text or observation_text(game, seat)
        self._legal = {
            action: self._locate(game.steps, action, name)
            for action, name in game.legal_moves().items()
        }
        self._hint = None
        if self._legal or game.is_over:
            self._outlook = self._adviser.outlook(game) if self._legal else None

    def _locate(self, step: int, action: int | None, name: str) -> BoardMove:
        board = self._boards.get(step)
        return board.locate(action, name) if board and action is not None else BoardMove(name, ())

    def _board_state(self, board: Board, moves: list[Move]) -> dict[str, Any]:
        seat = self._game.person or 0
        shares: dict[int, float] = collections.defaultdict(float)
        for move in moves[-1:]:
            for action, name, probability in move.options:
                for target in self._locate(move.step, action, name).cells[-1:]:
                    shares[target] += probability
        plain = (
            plain_chess_moves(board, seat)
            if board.layout.style == "chess" and self._legal
            else set()
        )
        return {
            **board._asdict(),
            "layout": board.layout.style,
            "colours": board.layout.colours,
            "shares": shares,  # the last move's probabilities, summed by target cell
            "check": checked_king(board, seat),
            "unsafe": sorted(plain - {located.cells for located in self._legal.values()}),
        }

    def _move_state(self, number: int, move: Move) -> dict[str, Any]:
        ranked = sorted(move.options, key=lambda option: -option.probability)
        options, rest = [], []
        for rank, (action, name, probability) in enumerate(ranked):
            if rank < _MOST_OPTIONS or action == move.action:
                located = self._locate(move.step, action, name)
                options.append(_option_state(located, probability, action == move.action))
            else:
                rest.append(probability)
        if rest:
            options.append(
                _option_state(BoardMove(counted(len(rest), "other"), ()), sum(rest), False)
            )
        return {
            "number": number,
            "seat": None if move.seat == CHANCE else move.seat,
            **self._locate(move.step, move.action, move.name)._asdict(),
            "options": options,
        }

    def _result(self, moves: list[Move]) -> dict[str, Any]:
        game, seat, board = self._game, self._game.person or 0, self._board
        whose = "your" if game.person is not None else "the" if game.spec.seats == 1 else "seat 0's"
        reason = EndReason()
        if board and game.ended:
            last = self._locate(moves[-1].step, moves[-1].action, moves[-1].name)
            reason = end_reason(board, next(iter(winners(game)), None), last.cells)
        total = f"{ending_text(game)}, and {whose} return is {amount(float(game.returns[seat]))}."
        if game.spec.is_scored and not game.ended:
            total = result_text(game, seat)
        outcome = winner_text(game, seat, board.layout.colours if board else ())
        return {
            "verdict": outcome or ("Game over" if game.ended else "Cut off at the step limit"),
            "detail": " ".join(filter(None, [reason.text, game.end_reason(), total])),
            "cells": reason.cells,
        }


def _option_state(located: BoardMove, probability: float, chosen: bool) -> dict[str, Any]:
    return {**located._asdict(), "probability": probability, "chosen": chosen}


def _play_style(agent: Player) -> str:
    if agent.plans:
        return "search"
    if not agent.has_probabilities:
        return "bot"
    return "greedy" if agent.deterministic else "sampled"
