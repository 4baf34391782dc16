"""The results of a match, with confidence intervals."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

Z95 = 1.959964


class Mean(NamedTuple):
    """The value is NaN without samples, and the error is NaN with only one."""

    value: float
    error: float  # the standard error

    @property
    def interval(self) -> tuple[float, float]:
        """The normal 95% interval."""
        return self.value - Z95 * self.error, self.value + Z95 * self.error


def mean_of(samples: np.ndarray, distinct: float = math.inf) -> Mean:
    """NaN marks a game that was cut, and is left out. At most `distinct` samples count."""
    samples = samples[~np.isnan(samples)]
    count = min(len(samples), distinct)
    value = float(samples.mean()) if len(samples) else math.nan
    return Mean(value, float(samples.std()) / math.sqrt(count - 1) if count > 1 else math.nan)


def cut_notice(games: int, max_steps: int) -> str:
    return (
        f"{'1 game was' if games == 1 else f'{games:,} games were'} cut short and left out of the "
        f"results. If a game can last over {max_steps:,} steps, raise eval.max_steps; if it can go "
        "on forever, give it a time limit."
    )


@dataclasses.dataclass(frozen=True)
class Outcome:
    """One entry a game, for the agent under test.

    A game that was cut at the step limit has no result: its score, return and gain are NaN.
    """

    sides: np.ndarray  # which of the game's sides it took
    scores: np.ndarray
    returns: np.ndarray
    gains: np.ndarray | None = None  # its return minus the mean of all sides'
    returns_so_far: np.ndarray | None = None  # with cut games as they stood
    # Where nothing is left to chance after the opening, copies of a game share a label.
    labels: np.ndarray | None = None

    @property
    def finished(self) -> np.ndarray:
        return ~np.isnan(self.scores)

    @property
    def games(self) -> int:
        """How many games finished."""
        return int(self.finished.sum())

    @property
    def cut(self) -> int:
        return len(self.scores) - self.games

    @property
    def distinct(self) -> int:
        """The sample size: finished games, without exact repeats."""
        return self.games if self.labels is None else len(np.unique(self.labels[self.finished]))

    @property
    def score(self) -> float:
        return mean_of(self.scores).value

    @property
    def mean_return(self) -> float:
        return mean_of(self.returns).value

    @property
    def score_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval: not empty at 0 or 1, and conservative with draws."""
        if not self.games:
            return math.nan, math.nan
        score, pull = self.score, Z95**2 / self.distinct
        centre = (score + pull / 2) / (1 + pull)
        half = math.sqrt(pull * score * (1 - score) + pull**2 / 4) / (1 + pull)
        return max(min(centre - half, score), 0.0), min(max(centre + half, score), 1.0)

    @property
    def return_interval(self) -> tuple[float, float]:
        return mean_of(self.returns, self.distinct).interval

    def on_side(self, side: int) -> "Outcome":
        taken = self.sides == side
        columns = {name: each[taken] for name, each in vars(self).items() if each is not None}
        return Outcome(**columns)
