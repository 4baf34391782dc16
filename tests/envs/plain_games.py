"""Games that are plain classes, and bots that take their state."""

import copy
import random

import numpy as np


class Race:
    """Seats take turns to walk one square, or to roll for 0 to 2. The first to `goal` wins."""

    actions = ("walk", "roll")
    perfect_information = True

    def __init__(self, seats=2, goal=4):
        self.seats, self.goal = seats, goal

    def reset(self, rng):
        self.rng, self.squares, self.turn = rng, [0] * self.seats, 0

    def to_move(self):
        return self.turn

    def legal(self):
        return [0, 1]

    def step(self, action):
        self.squares[self.turn] += self.roll() if action else 1
        self.turn = (self.turn + 1) % self.seats

    def roll(self):
        return int(self.rng.integers(3))

    def observe(self, seat):
        return self.squares[seat:] + self.squares[:seat]

    def result(self):
        if max(self.squares) < self.goal:
            return None
        return [1 if square >= self.goal else -1 for square in self.squares]


class SharesItsGenerator(Race):
    def copy(self):
        twin = copy.copy(self)
        twin.squares = list(self.squares)
        return twin


class CopiesItsGenerator(Race):
    def copy(self):
        return copy.deepcopy(self)


class DrawsWhileCopying(Race):
    def copy(self):
        twin = type(self)(self.seats, self.goal)
        twin.reset(self.rng)
        twin.roll()
        twin.squares, twin.turn = list(self.squares), self.turn
        return twin


class DerivesAGenerator(SharesItsGenerator):
    def reset(self, rng):
        super().reset(random.Random(int(rng.integers(2**31))))

    def roll(self):
        return self.rng.randrange(3)


class KeepsAMethod(Race):
    def reset(self, rng):
        super().reset(None)
        self.draws = rng.random, random.Random(int(rng.integers(2**31))).random

    def roll(self):
        return int(sum(draw() for draw in self.draws) * 1.5)


class NestsItsGenerator(SharesItsGenerator):
    def reset(self, rng):
        super().reset({"dice": [rng]})

    def roll(self):
        return int(self.rng["dice"][0].integers(3))


def vandal(obs, legal, seat, game):
    """Walks, after checking that `game` is its position, and playing that to the end."""
    assert type(game).__name__ == "Race"
    assert game.to_move() == seat and game.observe(seat) == obs.tolist()
    assert obs.dtype == np.int64
    while game.result() is None:
        game.step(1)
    return 0


def walker(obs, legal):
    return 0


def first_legal(game, seat):
    assert game.to_move() == seat
    return game.legal()[0]
