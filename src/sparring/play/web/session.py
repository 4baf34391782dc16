"""One person's games in a browser: what they may do next, and all that the page may know."""

import collections
import secrets
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from typing import Any

from sparring.core.text import amount, counted
from sparring.evaluation.arena import Player
from sparring.play.live_game import CHANCE, LiveGame, Move, playable_seats
from sparring.play.narration import (
    HIDDEN_MOVES,
    HIDDEN_PICTURE,
    ending,
    observation_text,
    result,
    verdict,
    winners,
)
from sparring.play.web.boards import Board, Spot, layout_of, read_board
from sparring.play.web.rules import Finish, checked_king, chess_reach, finish
from sparring.rollout.runtime import EnvRuntime

_MOST_MOVES = 200  # the latest, that the page lists
_MOST_OPTIONS = 9  # the likeliest, that it shows for each


class Refusal(Exception):
    """A request that is turned down, having changed nothing."""

    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class PlaySession:
    """`turn` changes with every move and game, and each request must name the present one.

    `agents` gives the opponents that are on offer now, by name. The first plays first.
    """

    def __init__(
        self,
        id: str,
        runtime: EnvRuntime,
        agents: Callable[[], Mapping[str, Player]],
        person: int | None,
        seeds: Iterator[int],
        max_steps: int,
    ) -> None:
        self._id, self._layout = id, layout_of(id)
        self._agents, self._seeds = agents, seeds
        self._level, agent = next(iter(agents().items()))
        self._game = LiveGame(runtime, agent, person, next(seeds), max_steps)
        spec = self._game.spec
        self._seats = playable_seats(spec) if spec.seats > 1 else []
        self._boards: dict[int, Board | None] = {}  # by the number of steps before it
        self._look()

    def new(self, turn: str, seat: int | None, level: str) -> None:
        """With no seat, the person watches."""
        self._require(turn)
        if seat is not None and seat not in self._seats:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "You cannot play in that seat.")
        self._game.restart(self._agent(level), seat, next(self._seeds))
        self._level, self._boards = level, {}
        self._look()

    def switch(self, turn: str, level: str) -> None:
        """Another opponent takes over the game as it stands."""
        self._require(turn)
        self._game.set_agent(self._agent(level))
        self._level = level

    def move(self, turn: str, action: int | None) -> None:
        """There is no `action` when only the agent is to move."""
        self._require(turn)
        if reason := self._objection(action):
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, reason)
        self._game.step(action or 0)
        self._look()

    def levels(self) -> list[str]:
        return list(dict.fromkeys([*self._agents(), self._level]))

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
            "manner": _manner(game.agent),
            "hasSecrets": game.hides_probabilities,
            "notes": [note for note, applies in notes.items() if applies],
            "board": self._board and self._drawn(self._board, moves),
            "text": self._text,
            "image": self._image,
            "legal": [{"action": action, **spot._asdict()} for action, spot in self._legal.items()],
            "moves": [self._shown(number, move) for number, move in numbered],
            "result": self._result(moves) if game.is_over else None,
        }

    @property
    def _board(self) -> Board | None:
        return self._boards.get(self._game.steps)

    def _agent(self, level: str) -> Player:
        agents = {self._level: self._game.agent, **self._agents()}
        if level not in agents:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "There is no such opponent.")
        return agents[level]

    def _require(self, turn: str) -> None:
        if turn != self._turn:
            raise Refusal(
                HTTPStatus.CONFLICT, "The game had moved on, perhaps in another tab. Look again."
            )

    def _objection(self, action: int | None) -> str | None:
        if self._game.is_over:
            return "The game is over. Start a new one."
        if not self._legal:
            return None if action is None else "It is not your turn."
        if action is None:
            return "It is your turn."
        return None if action in self._legal else "That move is not legal here."

    def _look(self) -> None:
        game, seat = self._game, self._game.person or 0
        # Even how many moves the agent makes, and in which seats, may be a secret.
        while game.hides_moves and not game.legal_moves():
            game.step()
        self._turn = secrets.token_hex(8)
        text = game.picture(seat)
        if self._layout and text:
            choices = game.spec.role_of(seat).action.choices
            self._boards[game.steps] = read_board(self._layout, text, seat, choices)
        self._image = None if text else game.image()
        self._text = None if self._board or self._image else text or observation_text(game, seat)
        self._legal = {
            action: self._spot(game.steps, action, name)
            for action, name in game.legal_moves().items()
        }

    def _spot(self, step: int, action: int | None, name: str) -> Spot:
        board = self._boards.get(step)
        return board.spot(action, name) if board and action is not None else Spot(name, ())

    def _drawn(self, board: Board, moves: list[Move]) -> dict[str, Any]:
        seat = self._game.person or 0
        shares: dict[int, float] = collections.defaultdict(float)
        for move in moves[-1:]:
            for action, name, probability in move.options:
                for target in self._spot(move.step, action, name).cells[-1:]:
                    shares[target] += probability
        reach = chess_reach(board, seat) if board.layout.style == "chess" and self._legal else set()
        return {
            **board._asdict(),
            "layout": board.layout.style,
            "colours": board.layout.colours,
            "shares": shares,  # of all the options of the last move, by the cell that they go to
            "check": checked_king(board, seat),
            "unsafe": sorted(reach - {spot.cells for spot in self._legal.values()}),
        }

    def _shown(self, number: int, move: Move) -> dict[str, Any]:
        ranked = sorted(move.options, key=lambda option: -option.probability)
        options, rest = [], []
        for rank, (action, name, probability) in enumerate(ranked):
            if rank < _MOST_OPTIONS or action == move.action:
                spot = self._spot(move.step, action, name)
                options.append(_bar(spot, probability, action == move.action))
            else:
                rest.append(probability)
        if rest:
            options.append(_bar(Spot(counted(len(rest), "other"), ()), sum(rest), False))
        return {
            "number": number,
            "seat": None if move.seat == CHANCE else move.seat,
            **self._spot(move.step, move.action, move.name)._asdict(),
            "options": options,
        }

    def _result(self, moves: list[Move]) -> dict[str, Any]:
        game, seat, board = self._game, self._game.person or 0, self._board
        whose = "your" if game.person is not None else "the" if game.spec.seats == 1 else "seat 0's"
        reason = Finish()
        if board and game.ended:
            last = self._spot(moves[-1].step, moves[-1].action, moves[-1].name)
            reason = finish(board, next(iter(winners(game)), None), last.cells)
        total = f"{ending(game)}, and {whose} return is {amount(float(game.returns[seat]))}."
        if game.spec.is_scored and not game.ended:
            total = result(game, seat)
        outcome = verdict(game, seat, board.layout.colours if board else ())
        return {
            "verdict": outcome or ("Game over" if game.ended else "Cut off at the step limit"),
            "detail": " ".join(filter(None, [reason.text, game.end_reason(), total])),
            "cells": reason.cells,
        }


def _bar(spot: Spot, probability: float, chosen: bool) -> dict[str, Any]:
    return {**spot._asdict(), "probability": probability, "chosen": chosen}


def _manner(agent: Player) -> str:
    return "bot" if agent.bot else "greedy" if agent.greedy else "sampled"
