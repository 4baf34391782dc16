"""How many simulations plain tree search needs to draw level with an agent.

The agent's log-odds against `mcts:N` are taken to fall linearly with log N. The point at which they
cross 0 is estimated on a grid, together with the slope.
"""

import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np

from sparring.core.spaces import EnvSpec
from sparring.evaluation import merit
from sparring.evaluation.arena import Arena, Match
from sparring.players import Player, SearchPlayer

_SIMULATIONS = (3, 10, 30, 100, 300, 1000, 3000, 10_000)
_GAMES = 16  # a match
_MOST_MATCHES = 24
_PRECISE = 2.5  # the ratio of an interval's ends at which no more games are played
_WORTHS = np.geomspace(0.1, 1e6, 400)
_SLOPES = np.geomspace(0.3, 2, 12)  # in log-odds for each factor of e


class Result(NamedTuple):
    simulations: int
    games: int
    win_rate: float  # the agent's, with par at 0.5


class Worth(NamedTuple):
    """An end of the 95% interval is None if it lies beyond what was played."""

    simulations: int | None  # None unless both ends are known
    low: int | None
    high: int | None
    results: list[Result]

    def document(self) -> dict[str, Any]:
        matches = [each._asdict() for each in self.results]
        return {"simulations": self.simulations, "ci95": [self.low, self.high], "matches": matches}


class _OutOfTimeError(Exception):
    pass


class _UntilDeadline(SearchPlayer):
    deadline: float = eqx.field(static=True, default=math.inf)

    def search(self, *arguments: Any) -> Any:
        if time.monotonic() > self.deadline:
            raise _OutOfTimeError
        return super().search(*arguments)


def games_a_match(spec: EnvSpec) -> int:
    return len(spec.sides) * math.ceil(_GAMES / len(spec.sides))


def measure_worth(arena: Arena, agent: Player, seconds: float) -> Worth:
    """A match that is under way at the deadline is dropped."""
    deadline, games = time.monotonic() + seconds, games_a_match(arena.spec)
    results: list[Result] = []
    affordable = math.inf  # simulations a move, in the time that is left
    while simulations := next_simulations(results, affordable):
        started, rival = time.monotonic(), _UntilDeadline(None, simulations, deadline=deadline)
        try:
            (outcome,) = arena.play([Match(agent, rival, games, (3, len(results)))])
        except _OutOfTimeError:
            break
        if not outcome.games:
            break
        results.append(Result(simulations, outcome.distinct, merit.win_rate(arena.spec, outcome)))
        now = time.monotonic()
        # The first match includes compilation, so it says little about the next.
        if len(results) > 1:
            affordable = simulations * (deadline - now) / (now - started)
    return estimate(results) if results else Worth(None, None, None, [])


def next_simulations(results: Sequence[Result], affordable: float) -> int | None:
    """Climb until the agent loses a match, and then play near the estimate."""
    options = [each for each in _SIMULATIONS if each <= affordable]
    if not options or len(results) >= _MOST_MATCHES:
        return None
    if all(each.win_rate >= 0.5 for each in results) and len(results) < len(options):
        return options[len(results)]
    low, middle, high = _quantiles(results)
    if high / low < _PRECISE or high < options[0] or low > options[-1]:
        return None
    return min(options, key=lambda each: abs(math.log(each / middle)))


def estimate(results: Sequence[Result]) -> Worth:
    """Nothing is claimed far beyond the simulations that were played."""
    low, middle, high = _quantiles(results)
    played = [each.simulations for each in results]
    least, most = min(played), max(played)
    lower = _rounded(min(low, most)) if low >= least / 2 else None
    upper = _rounded(max(high, least)) if high <= 4 * most and middle <= 2 * most else None
    return Worth(_rounded(middle) if lower and upper else None, lower, upper, list(results))


def _quantiles(results: Sequence[Result]) -> list[float]:
    """The posterior's 2.5%, 50% and 97.5% points."""
    simulations, games, win_rate = np.array(results).T
    odds = _SLOPES[:, None, None] * np.log(_WORTHS[:, None] / simulations)
    logs = (games * (win_rate * odds - np.logaddexp(0, odds))).sum(-1)
    mass = np.exp(logs - logs.max()).sum(0).cumsum()
    return _WORTHS[np.searchsorted(mass / mass[-1], (0.025, 0.5, 0.975))].tolist()


def _rounded(simulations: float) -> int:
    return max(round(float(f"{simulations:.2g}")), 1)
