"""Random games, played to find where a game breaks its contract."""

import contextlib
import hashlib
import itertools
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from sparring.envs.checking.findings import Findings
from sparring.envs.checking.steps import StepChecker
from sparring.envs.python.contract import PythonEnv, StepResult
from sparring.envs.python.random_play import random_moves
from sparring.envs.python.seeds import own_generator, reset_seeds

LONGEST_GAME = 10_000  # steps; evaluation stops there by default
_ENOUGH_STEPS = 3_000
_PATIENCE = 5.0  # seconds of the game's own work, after which a slow game has shown enough
_REPLAYED = 200  # steps that are compared
_REPLAYED_GAMES = 4

History = list[bytes]  # a digest of each moment
Playing = Generator[None, None, History]


class RandomGames:
    """`run` yields after each call of the game, so that a watcher can tell if one hangs."""

    def __init__(self, make: Callable[[], PythonEnv], findings: Findings) -> None:
        self._make, self._findings = make, findings
        self._copies: list[PythonEnv] = []
        self.activity = "while it was made"
        self.steps, self.seconds = 0, 0.0
        self.lengths: list[int] = []  # of the games that ended, as are `returns`
        self.returns: list[np.ndarray] = []
        self._moved: set[int] = set()
        self._positions: set[bytes] = set()
        self._has_paid = False

    def run(self) -> Iterator[None]:
        used = self._copy()
        yield from self._play_on(used)
        yield from self._replay(used)
        self.activity = "in close()"
        while self._copies:
            with contextlib.suppress(Exception):  # as training does
                self._copies.pop().close()
            yield

    def _play_on(self, game: PythonEnv) -> Iterator[None]:
        for _ in self._results(game, seed=0, is_counted=True):
            yield
            is_enough = self.steps >= (_ENOUGH_STEPS if self.lengths else LONGEST_GAME)
            if is_enough or self.seconds > _PATIENCE:
                break
        warn = self._findings.warn
        if not self.lengths:
            warn(
                "endless",
                f"No game ended in {self.steps:,} random steps, and results come only from games "
                "that end. If it can go on for ever, truncate it at a time limit.",
            )
        if not self._has_paid:
            warn(
                "unpaid",
                f"Nobody got a reward in {self.steps:,} random steps, so there may be nothing to "
                "learn from. Check that rewards are paid, or pay for progress too.",
            )
        if self.lengths and (idle := set(range(game.spec.seats)) - self._moved):
            warn("idle", f"Seat {min(idle)} never moved. Pass the turn on, or drop the seat.")
        is_long = min(self.lengths, default=self.steps) > game.spec.seats
        if len(self._positions) == 1 and is_long and not self._findings.stops_training:
            warn("blind", "The observation never changed. Build it from the game's state.")

    def _replay(self, used: PythonEnv) -> Iterator[None]:
        """The same seed and moves must tell the same story, whatever else has been played."""
        warn = self._findings.warn
        history = yield from self._history(self._copy(), seed=1)
        repeat = yield from self._history(self._copy(), seed=1)
        if repeat != history:
            warn(
                "seed",
                "The game ignores its seed: two new copies, given the same seed and moves, played "
                "differently, so no run can be repeated. Draw all chance from a generator that "
                "reset(seed) seeds.",
            )
            return
        if (yield from self._history(used, seed=1)) != history:
            warn(
                "reset",
                "reset() does not reset: a used copy played differently from a new one with the "
                "same seed and moves. Set everything that step() changes afresh in reset().",
            )
            return
        if (yield from self._history(self._copy(), seed=1, beside=used)) != history:
            warn(
                "shared",
                "Copies of the game disturb each other, and training plays many at once. Keep all "
                "state, the random generator too, on the instance and not in the class or module.",
            )

    def _history(self, game: PythonEnv, seed: int, beside: PythonEnv | None = None) -> Playing:
        history: History = []
        others = self._results(beside, seed + 1) if beside else itertools.repeat(b"")
        for digest in self._results(game, seed):
            history.append(digest)
            if len(history) == _REPLAYED or history.count(b"") == _REPLAYED_GAMES:
                break
            yield
            next(others)
        return history

    def _results(self, game: PythonEnv, seed: int, is_counted: bool = False) -> Iterator[bytes]:
        """Game after game: a digest of each moment, and an empty one after each ending."""
        spec, checker, rng = game.spec, StepChecker(game, self._findings), own_generator(0)
        for each in reset_seeds(game, seed):
            self.activity = "in reset()"
            result = self._timed(game.reset, each, is_counted)
            total = np.zeros(spec.seats)
            for length in itertools.count():
                shown, reward = checker.movers(result, not length), checker.reward(result)
                total += reward[:, 0]
                if is_counted:
                    self.steps += bool(length)
                    self._has_paid |= bool(reward.any())
                    self._moved |= {view.seat for view in result.views}
                    if shown and len(self._positions) < 2:
                        self._positions.add(_digest(shown))
                yield _digest([*shown, reward])
                if result.terminated or result.truncated:
                    break
                actions = random_moves(spec, result, [rng] * spec.seats)
                self.activity = f"in step(), with the seats' actions {actions!r:.80}"
                result = self._timed(game.step, actions, is_counted)
            if is_counted:
                self.lengths.append(length)
                self.returns.append(total)
            yield b""

    def _timed(
        self, call: Callable[[Any], StepResult], argument: Any, is_counted: bool
    ) -> StepResult:
        start = time.perf_counter()
        result = call(argument)
        self.seconds += is_counted * (time.perf_counter() - start)
        return result

    def _copy(self) -> PythonEnv:
        self.activity = "while it was made"
        self._copies.append(self._make())
        return self._copies[-1]


def _digest(arrays: list[np.ndarray]) -> bytes:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()
