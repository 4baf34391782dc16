"""Strength during a run, against frozen anchors.

Any trained agent soon beats random play, and self-play always scores par. So some of the run's own
agents are kept as anchors. They are spread over the run and have all played each other, as in a
report, and ratings are fitted to that payoff table. Rating each anchor only against the last few
would add up their gaps and overstate the total: in most games a player beats its predecessor more
often than their results against others imply.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import equinox as eqx
import numpy as np

from sparring.agents.weights import Arrays, PolicySpec, nest, unnest
from sparring.evaluation import merit
from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.config import EvalConfig
from sparring.evaluation.final import play_with, return_so_far
from sparring.evaluation.outcome import Outcome, mean_of
from sparring.evaluation.payoffs import Payoffs
from sparring.evaluation.ratings import Unit, fit_ratings, rating_unit
from sparring.players import RANDOM, NetworkPlayer, Player

ANCHORS = 12  # beside `random`
_NEW_ANCHOR_WIN_RATE = 0.72  # against the newest anchor

Past = Callable[[int], Mapping[int, Arrays]]  # up to so many earlier agents, by their steps
Row = dict[int, Outcome]  # one player's matches, by the anchor's place in the table


class Strength(NamedTuple):
    """A field is None if no finished game measured it."""

    fitness: float | None  # the mean merit against the panel: random play and two anchors
    rating: float | None = None  # above a random player
    vs_random: float | None = None  # the mean merit
    rating_unit: Unit | None = None  # None in the first release, whose scale was another
    rating_margin: float | None = None  # half the width of the 95% interval
    cut: int = 0  # games
    return_so_far: float | None = None  # where cooperative games were cut

    @classmethod
    def of(cls, details: Mapping[str, Any]) -> Self:
        return cls(None)._replace(
            **{name: details[name] for name in cls._fields if name in details}
        )

    @property
    def details(self) -> dict[str, Any]:
        """The form in which logs and snapshots store it."""
        always = ("fitness", "rating", "vs_random")
        return {
            name: value
            for name, value in self._asdict().items()
            if name in always or value != self._field_defaults[name]
        }

    @property
    def sort_key(self) -> float:
        """Ranks the members of one evaluation."""
        known = (each for each in (self.return_so_far, self.fitness) if each is not None)
        return next(known, -math.inf)

    @property
    def merit(self) -> float:
        """Comparable across rounds and seeds."""
        return self.sort_key if self.rating is None else self.rating


def known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


class Ladder:
    """Measures all of a run's members against the same opponents."""

    def __init__(self, arena: Arena, policy_spec: PolicySpec, config: EvalConfig) -> None:
        self._arena, self._policy_spec, self._config = arena, policy_spec, config
        self._spec = arena.spec
        self._anchors: list[Player] = [RANDOM]  # oldest first, in the table's order
        self._steps = [0]
        self._table = Payoffs.empty(1, self._spec)
        self.partners: Sequence[Player] = ()  # a cooperative game's panel; if none, self-play

    def player(self, weights: Arrays) -> NetworkPlayer:
        return NetworkPlayer.of(self._policy_spec, weights, self._config.temperature)

    def measure(
        self,
        members: Sequence[Arrays],
        seed: tuple[int, ...],
        steps: int = 0,
        spacing: float = math.inf,
        past: Past = lambda _: {},
    ) -> list[Strength]:
        """Every member plays the same panel with the same random numbers.

        The fittest becomes an anchor if it clearly beats the newest, or is `spacing` steps newer.
        A ladder that has no anchors yet takes them from the `past`.
        """
        players = [self.player(weights) for weights in members]
        if not self._spec.is_scored:
            results = play_with(self._arena, players, self.partners, self._config.games, seed)
            return list(map(_cooperative_strength, results))

        rows = self._play(players, self._panel, seed)
        if len(self._anchors) == 1 and any(row[0].games for row in rows):
            for then, weights in past(ANCHORS).items():
                self._add_anchor(self.player(weights), then, {}, (*seed, 5, len(self._anchors)))
            more = self._play(players, self._panel[1:], seed)
            rows = [row | rest for row, rest in zip(rows, more, strict=True)]
        strengths = list(map(self._strength, rows))
        best = int(np.argmax([each.sort_key for each in strengths]))
        beats = (
            merit.win_rate(self._spec, rows[best][len(self._anchors) - 1]) >= _NEW_ANCHOR_WIN_RATE
        )
        if strengths[best].rating is not None and (beats or steps - self._steps[-1] >= spacing):
            self._add_anchor(players[best], steps, rows[best], seed)
            strengths[best] = self._rated(strengths[best], self._table, -1)
        return strengths

    def rate(self, weights: Arrays, strength: Strength, seed: tuple[int, ...]) -> Strength:
        """`strength` with a rating from games against every anchor."""
        if strength.rating is None:
            return strength
        player = self.player(weights)
        for place, anchor in reversed(list(enumerate(self._anchors))):
            if eqx.tree_equal(player, anchor):
                return self._rated(strength, self._table, place)
        (row,) = self._play([player], range(len(self._anchors)), seed)
        return self._strength(row)._replace(fitness=strength.fitness)

    @property
    def table(self) -> Payoffs:
        """Among `random` and the anchors."""
        return self._table

    @property
    def anchor_steps(self) -> list[int]:
        return self._steps[1:]

    @property
    def anchor_ratings(self) -> dict[int, float]:
        """By their steps, from the table as it stands."""
        rated = zip(self._steps, fit_ratings(self._table).values.tolist(), strict=True)
        return {steps: rating for steps, rating in rated if math.isfinite(rating)}

    def state(self) -> tuple[Arrays, Any]:
        snapshots = enumerate(anchor.snapshot() for anchor in self._anchors)
        weights = {str(at): snapshot[1] for at, snapshot in snapshots if snapshot}
        arrays = nest({**weights, "table": {"sums": self._table.sums}})
        return arrays, {"steps": self._steps, "rules": self._rules}

    def restore(self, arrays: Arrays, meta: Any) -> None:
        """It starts again if the rules were edited."""
        if meta["rules"] == self._rules:
            self._steps = list(meta["steps"])
            stored = (unnest(arrays, str(at)) for at in range(1, len(self._steps)))
            self._anchors = [RANDOM, *map(self.player, stored)]
            self._table = Payoffs(np.array(arrays["table/sums"]), self._spec)

    @property
    def _rules(self) -> dict[str, Any]:
        return self._config.model_dump(include={"greedy", "opening_moves"})

    @property
    def _panel(self) -> list[int]:
        """Random, the middle anchor and the newest, which bounds what an evaluation costs."""
        count = len(self._anchors)
        return sorted({0, count // 2, count - 1})

    def _play(
        self, players: Sequence[Player], places: Sequence[int], seed: tuple[int, ...]
    ) -> list[Row]:
        matches = [
            Match(player, self._anchors[place], self._config.games, (*seed, place))
            for player in players
            for place in places
        ]
        outcomes = iter(self._arena.play(matches))
        return [{place: next(outcomes) for place in places} for _ in players]

    def _add_anchor(self, player: Player, steps: int, row: Row, seed: tuple[int, ...]) -> None:
        """If the table is full, it drops the anchor whose neighbours are closest in steps.

        The first stays. Later ones almost always beat random play, so only it fixes the zero.
        """
        kept = list(range(len(self._anchors)))
        if len(kept) > ANCHORS:
            times = [*self._steps, steps]
            kept.remove(min(kept[2:], key=lambda at: times[at + 1] - times[at - 1]))
        (rest,) = self._play([player], [place for place in kept if place not in row], seed)
        self._table = self._table_with(row | rest).among([*kept, len(self._anchors)])
        self._anchors = [*(self._anchors[at] for at in kept), player]
        self._steps = [*(self._steps[at] for at in kept), steps]

    def _table_with(self, row: Row) -> Payoffs:
        table = self._table.among(range(len(self._anchors)), newcomers=1)
        for place, outcome in row.items():
            table.record(len(self._anchors), place, outcome)
        return table

    def _strength(self, row: Row) -> Strength:
        means = np.array([merit.mean(self._spec, outcome).value for outcome in row.values()])
        cut = sum(outcome.cut for outcome in row.values())
        strength = Strength(known(mean_of(means).value), vs_random=known(means[0]), cut=cut)
        return self._rated(strength, self._table_with(row), -1)

    def _rated(self, strength: Strength, table: Payoffs, place: int) -> Strength:
        ratings, unit = fit_ratings(table), rating_unit(self._spec)
        if known(ratings.values[place]) is None:
            return strength
        rating, margin = float(ratings.values[place]), ratings.margin(place)
        if unit == "elo":
            rating, margin = round(rating), round(margin)
        return strength._replace(rating=rating, rating_unit=unit, rating_margin=margin)


def _cooperative_strength(outcomes: Sequence[Outcome]) -> Strength:
    fitness = known(mean_of(np.concatenate([each.returns for each in outcomes])).value)
    cut = sum(each.cut for each in outcomes)
    so_far = known(return_so_far(outcomes).value) if cut else None
    return Strength(fitness, cut=cut, return_so_far=so_far)
