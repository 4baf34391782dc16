"""Random games, played to find where a game breaks its contract."""

import contextlib
import hashlib
import itertools
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from sparring.envs.checking.findings import Findings
from sparring.envs.checking.steps import StepChecker
from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.random_play import random_game
from sparring.envs.python.seeds import own_generator, reset_seeds

LONGEST_GAME = 10_000  # steps
_ENOUGH_STEPS = 3_000
_MAX_SECONDS = 5.0  # of the game's own work, for a slow game
_REPLAYED = 200  # steps that are compared
_REPLAYED_GAMES = 4

_WARNINGS = {
    "endless": "No game ended in {steps:,} random steps, and only finished games have a "
    "result. If it can go on for ever, add a step limit that sets truncated.",
    "no reward": "Nobody got a reward in {steps:,} random steps, so there may be nothing to "
    "learn from. Check that step() gives rewards, or also reward progress.",
    "idle": "Seat {seat} never moved. Give it a turn, or remove the seat.",
    "constant observation": "The observation never changed. Build it from the game's state.",
    "seed": "The game ignores its seed: two new copies, given the same seed and moves, played "
    "differently, so no run can be repeated. Draw every random number from a "
    "generator that reset(seed) seeds.",
    "reset": "reset() does not reset: a used copy played differently from a new one with the "
    "same seed and moves. In reset(), restore everything that step() changes.",
    "shared": "Copies of the game disturb each other, and training plays many at once. Keep all "
    "state, the random generator too, on the instance and not in the class or module.",
}

History = list[bytes]  # a digest of each result


class RandomGames:
    """`run` yields after each call of the game, so that `run_with_timeout` notices a hang."""

    def __init__(self, make: Callable[[], PythonEnv], findings: Findings) -> None:
        self._make, self._findings = make, findings
        self._copies: list[PythonEnv] = []
        self.activity = "while it was created"
        self.steps, self.seconds = 0, 0.0
        self.lengths: list[int] = []  # of the games that ended, as are `returns`
        self.returns: list[np.ndarray] = []
        self._moved: set[int] = set()
        self._observations: set[bytes] = set()
        self._has_reward = False

    def run(self) -> Iterator[None]:
        used = self._copy()
        yield from self._play(used)
        yield from self._replay(used)
        self.activity = "in close()"
        while self._copies:
            with contextlib.suppress(Exception):  # as training does
                self._copies.pop().close()
            yield

    def _report(self, topic: str, game: PythonEnv, **facts: Any) -> None:
        self._findings.warn(topic, _WARNINGS[topic].format(**facts))

    def _play(self, game: PythonEnv) -> Iterator[None]:
        for _ in self._digests(game, seed=0, is_counted=True):
            yield
            is_enough = self.steps >= (_ENOUGH_STEPS if self.lengths else LONGEST_GAME)
            if is_enough or self.seconds > _MAX_SECONDS:
                break
        if not self.lengths:
            self._report("endless", game, steps=self.steps)
        if not self._has_reward:
            self._report("no reward", game, steps=self.steps)
        if self.lengths and (idle := set(range(game.spec.seats)) - self._moved):
            self._report("idle", game, seat=min(idle))
        is_long = min(self.lengths, default=self.steps) > game.spec.seats
        if len(self._observations) == 1 and is_long and not self._findings.stops_training:
            self._report("constant observation", game)

    def _replay(self, used: PythonEnv) -> Iterator[None]:
        """The same seed and moves must give the same results, whatever was played before."""
        history = yield from self._history(self._copy(), seed=1)
        if (yield from self._history(self._copy(), seed=1)) != history:
            self._report("seed", used)
        elif (yield from self._history(used, seed=1)) != history:
            self._report("reset", used)
        elif (yield from self._history(self._copy(), seed=1, beside=used)) != history:
            self._report("shared", used)

    def _history(
        self, game: PythonEnv, seed: int, beside: PythonEnv | None = None
    ) -> Generator[None, None, History]:
        history: History = []
        others = self._digests(beside, seed + 1) if beside else itertools.repeat(b"")
        for digest in self._digests(game, seed):
            history.append(digest)
            if len(history) == _REPLAYED or history.count(b"") == _REPLAYED_GAMES:
                break
            yield
            next(others)
        return history

    def _digests(self, game: PythonEnv, seed: int, is_counted: bool = False) -> Iterator[bytes]:
        """Plays game after game. Yields a digest of each result, and an empty one at each end."""
        seats, checker = game.spec.seats, StepChecker(game, self._findings)
        rngs = [own_generator(0)] * seats
        for each in reset_seeds(game, seed):
            self.activity, total = "in reset()", np.zeros(seats)
            for step, (result, seconds) in enumerate(random_game(game, each, rngs, self._stepping)):
                shown, reward = checker.movers(result, not step), checker.reward(result)
                total += reward[:, 0]
                if is_counted:
                    self.steps += bool(step)
                    self.seconds += seconds
                    self._has_reward |= bool(reward.any())
                    self._moved |= {view.seat for view in result.views}
                    if shown and len(self._observations) < 2:
                        self._observations.add(_digest(shown))
                yield _digest([*shown, reward])
            if is_counted:
                self.lengths.append(step)
                self.returns.append(total)
            yield b""

    def _stepping(self, actions: dict[int, Any]) -> None:
        self.activity = f"in step(), with the seats' actions {actions!r:.80}"

    def _copy(self) -> PythonEnv:
        self.activity = "while it was created"
        self._copies.append(self._make())
        return self._copies[-1]


def _digest(arrays: list[np.ndarray]) -> bytes:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()
