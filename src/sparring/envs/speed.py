"""How fast a Python game steps, from a moment of random play."""

import contextlib
import statistics
import sys
from collections.abc import Iterator
from time import perf_counter
from typing import NamedTuple

from sparring.core.cores import core_count
from sparring.envs.catalog import open_game
from sparring.envs.python.contract import PythonGame
from sparring.envs.python.infer_spec import VERY_SLOW_STEP, global_generators_seeded
from sparring.envs.python.random_play import random_moves
from sparring.envs.python.seeds import own_generator, reset_seeds
from sparring.envs.user_code import prints_to, run_with_timeout

_SLOW_STEP = 5e-4  # seconds
_FEWEST_STEPS = 8
_PATIENCE = 1.0  # seconds of waiting for a slow game to end


class Speed(NamedTuple):
    step_seconds: float  # the median
    least_seconds: float  # of the quickest step, which a busy machine hardly moves
    game_length: int | None = None  # steps; None if no game ended
    copies: int = 1  # that are stepped at the same time

    @property
    def is_slow(self) -> bool:
        return self.step_seconds > _SLOW_STEP

    @property
    def is_very_slow(self) -> bool:
        return self.least_seconds > VERY_SLOW_STEP


def measure_speed(python_game: PythonGame) -> Speed | None:
    """None if the game fails at once, which is left for training to report."""
    seconds: list[float] = []
    lengths: list[int] = []

    def is_enough() -> bool:
        if len(seconds) >= _FEWEST_STEPS and statistics.median(seconds) <= _SLOW_STEP:
            return True
        return len(seconds) >= 3 and sum(seconds) > _PATIENCE

    def play() -> Iterator[None]:
        with contextlib.closing(open_game(python_game.config, python_game.factory)) as game:
            yield
            seeds, rngs = reset_seeds(game, 0), [own_generator(0)] * game.spec.seats
            result = game.reset(next(seeds))
            while not is_enough():
                yield
                moves, started = random_moves(game.spec, result, rngs), perf_counter()
                result = game.step(moves)
                if result.terminated or result.truncated:
                    lengths.append(len(seconds) + 1 - sum(lengths))
                    result = game.reset(next(seeds))
                seconds.append(perf_counter() - started)

    with global_generators_seeded(), prints_to(sys.stderr), contextlib.suppress(Exception):
        run_with_timeout(play(), python_game.config.timeout)
    if not seconds:
        return None
    workers = core_count() if python_game.config.workers == "auto" else python_game.config.workers
    return Speed(
        statistics.median(seconds),
        min(seconds),
        round(statistics.mean(lengths)) if lengths else None,
        1
        if python_game.factory
        else max(workers, 1),  # a function may have to stay in this process
    )
