"""What "better" means. Every comparison of players uses this definition.

A game's merit for a player is

- its score, in a competitive game with fixed stakes;
- its net return (the return minus the mean of all sides'), where stakes vary. Scores mislead there:
  a poker player who never folds wins the most hands, and loses money;
- its return, in a cooperative game.
"""

from typing import Literal, TypeVar

import numpy as np

from sparring.core.spaces import EnvSpec
from sparring.evaluation.outcome import Mean, Outcome, mean_of

Measure = Literal["score", "net_return", "return"]
Value = TypeVar("Value")


def measure(spec: EnvSpec) -> Measure:
    if not spec.ranks_by_return:
        return "score"
    return "net_return" if spec.is_scored else "return"


def pick(spec: EnvSpec, score: Value, net_return: Value, own_return: Value) -> Value:
    """Whichever of the three is the merit."""
    return {"score": score, "net_return": net_return, "return": own_return}[measure(spec)]


def par(spec: EnvSpec) -> float:
    """The merit of a player among equals, in a game that is not cooperative."""
    return 0.0 if spec.ranks_by_return else spec.par


def by_game(spec: EnvSpec, outcome: Outcome) -> np.ndarray:
    """NaN for a game that was cut."""
    gains = outcome.returns if outcome.gains is None else outcome.gains
    return pick(spec, outcome.scores, gains, outcome.returns)


def mean(spec: EnvSpec, outcome: Outcome) -> Mean:
    return mean_of(by_game(spec, outcome), outcome.distinct)


def interval(spec: EnvSpec, outcome: Outcome) -> tuple[float, float]:
    """The 95% interval of the mean."""
    return mean(spec, outcome).interval if spec.ranks_by_return else outcome.score_interval


def to_win_rate(spec: EnvSpec, merit: float, stake: float) -> float:
    """A mean merit on a scale from 0 to 1, with par at 0.5. Not for a cooperative game.

    Where stakes vary, 1 means netting the `stake` in every game: the mean size of a win or a loss.
    """
    if not spec.ranks_by_return:
        return spec.rescaled(merit)
    return float(np.clip(0.5 + 0.5 * merit / (stake or 1), 0, 1))


def win_rate(spec: EnvSpec, outcome: Outcome) -> float:
    """A match on that scale, each game counting by its stake. NaN if no game finished."""
    merits = by_game(spec, outcome)
    return to_win_rate(spec, mean_of(merits).value, mean_of(np.abs(merits)).value)
