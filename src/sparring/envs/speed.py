"""How fast a Python game steps, measured by a little random play."""

import contextlib
import statistics
import sys
from collections.abc import Iterator
from typing import NamedTuple

from sparring.core.cores import core_count
from sparring.core.user_code import prints_to, run_with_timeout
from sparring.envs.catalog import open_game
from sparring.envs.python.contract import PythonGame
from sparring.envs.python.infer_spec import VERY_SLOW_STEP
from sparring.envs.python.random_play import random_game
from sparring.envs.python.seeds import global_generators_seeded, own_generator, reset_seeds

_SLOW_STEP = 5e-4  # seconds
_FEWEST_STEPS = 8
_MAX_SECONDS = 1.0  # of waiting for a slow game to end


class Speed(NamedTuple):
    step_seconds: float  # the median
    least_seconds: float  # of the quickest step, which a busy machine hardly affects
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
        return len(seconds) >= 3 and sum(seconds) > _MAX_SECONDS

    def play() -> Iterator[None]:
        with contextlib.closing(open_game(python_game.config, python_game.factory)) as game:
            yield
            rngs = [own_generator(0)] * game.spec.seats
            for seed in reset_seeds(game, 0):
                for step, (result, taken) in enumerate(random_game(game, seed, rngs)):
                    if step:
                        seconds.append(taken)
                    elif seconds:  # a reset counts as part of the step before it
                        seconds[-1] += taken
                    if result.is_over and step:
                        lengths.append(step)
                    elif result.is_over or is_enough():
                        return
                    yield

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
