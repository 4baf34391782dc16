"""A tournament's results. Players are ranked by rating, or in a cooperative game by return."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.core.spaces import EnvSpec
from sparring.core.text import amount, number
from sparring.evaluation import merit
from sparring.evaluation.config import EvalConfig
from sparring.evaluation.outcome import Z95
from sparring.evaluation.payoffs import Payoffs
from sparring.evaluation.ratings import find_circles, fit_ratings, rating_unit
from sparring.league.nash import nash_mixture
from sparring.report.participants import Participant

RANDOM_PLACE = 0  # among the participants


class Standings:
    """A figure is NaN where no finished game measured it."""

    def __init__(
        self,
        spec: EnvSpec,
        participants: Sequence[Participant],
        payoffs: Payoffs,
        rules: EvalConfig,
    ) -> None:
        self.spec, self.participants, self.payoffs, self.rules = spec, participants, payoffs, rules
        self.by_rating = not spec.ranks_by_return  # in Elo points; otherwise in the game's units
        self.table = payoffs.merits
        self.par = merit.par(spec)  # in the table, if the game is scored
        self.ratings = fit_ratings(payoffs) if spec.is_scored else None
        self.mixture = nash_mixture(payoffs.for_nash) if spec.is_scored else None
        self.circles = find_circles(self.table, self.par) if spec.is_scored else []
        gains, errors = payoffs.gains
        # Against all participants, or in a cooperative game with its own copies.
        met = np.isfinite(gains).sum(1)
        self.returns = np.nanmean(gains, 1) if spec.is_scored else gains.diagonal()
        self._return_margins = Z95 * (
            np.sqrt(np.nansum(errors**2, 1)) / met if spec.is_scored else errors.diagonal()
        )
        self.merits = self.ratings.values if self.ratings else self.returns

    @property
    def measure(self) -> str:
        return "rating" if self.by_rating else "return"

    @property
    def axis(self) -> str:
        if self.by_rating:
            return "Elo points above random"
        return "net return a game above random" if self.spec.is_scored else "return"

    @property
    def games(self) -> int:
        """The games in a usual match. A close match that was replayed has more."""
        played = self.payoffs.games + self.payoffs.cut
        return int(played[played > 0].min())

    @property
    def leaders(self) -> list[int]:
        """Each run's champion, the best first."""
        places = (place for place, each in enumerate(self.participants) if each.leads_run)
        merits = np.nan_to_num(self.merits, nan=-np.inf)
        return sorted(places, key=lambda place: (-merits[place], self.participants[place].name))

    def of_run(self, run: int | None) -> list[int]:
        """In order of steps. The anchors have no run."""
        return [place for place, each in enumerate(self.participants) if each.run == run]

    def margin(self, place: int) -> float:
        """Half the width of a merit's 95% interval."""
        return self.ratings.margin(place) if self.ratings else self._return_margins[place]

    def gap(self, place: int, other: int) -> tuple[float, float]:
        """How far one merit is above another, and the margin of that."""
        lead = self.merits[place] - self.merits[other]
        if self.ratings:
            return lead, self.ratings.margin(place, other)
        return lead, math.hypot(self.margin(place), self.margin(other))

    def over_random(self, place: int) -> tuple[float, float]:
        """How far a player is above par against random, and the margin of that."""
        if not self.spec.is_scored:
            return self.gap(place, RANDOM_PLACE)
        mean, error = (each[place, RANDOM_PLACE] for each in self.table)
        return mean - self.par, Z95 * error

    def show(self, merit: float) -> str:
        return number(merit, "z,.0f") if self.by_rating else amount(merit)

    def document(self) -> dict[str, Any]:
        return {
            "kind": self.spec.kind,
            "par": self.spec.par,
            "measure": self.measure,
            "rating_unit": rating_unit(self.spec) if self.ratings else None,
            **self.rules.model_dump(include={"greedy", "opening_moves"}),
            "games": self.games,
            "cut": self.payoffs.total(self.payoffs.cut),
            "players": list(map(self._player, range(len(self.participants)))),
            "scores": self.payoffs.scores.means if self.spec.is_scored else None,
            "returns": self.payoffs.gains.means,
            "circles": self.circles,
        }

    def _player(self, place: int) -> dict[str, Any]:
        each, ends = self.participants[place], np.array([-1, 1])
        rating = self.ratings and self.ratings.values[place]
        return {
            **{key: getattr(each, key) for key in ("name", "part", "run", "id", "steps")},
            "rating": rating,
            "ci95": self.ratings and rating + ends * self.ratings.margin(place),
            "mean_return": self.returns[place],
            "return_ci95": self.returns[place] + ends * self._return_margins[place],
            "nash": None if self.mixture is None else self.mixture[place],
        }
