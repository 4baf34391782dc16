"""Choosing easy, medium and hard among snapshots and temperatures, by playing them."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.agents.saved import SavedAgent
from sparring.agents.tempering import tempered
from sparring.judge.arena import RANDOM, Arena, Match, Player
from sparring.judge.outcome import Outcome
from sparring.judge.payoffs import Payoffs

DISTINCT = 0.65  # a level's least score against the one below, on the two-player scale

_AMPLE = 0.7  # with room for luck
# For hard. Colder would gain little, and magnify the rounding in which runtimes differ.
_COOL = (1.0, 1 / 2, 1 / 4, 1 / 8)
# For the others. Two cold players repeat a few games, and who wins those says little.
_CHAMPIONS_WARM, _SNAPSHOTS_WARM = (1.0, 2.0, 4.0, 16.0), (1.0, 2.0)
_BATCH = 8  # pairs tried at a time, and pairs that get a second, longer trial
_TRIAL_SHARE = 8  # a first trial has this many times fewer games

Pair = tuple[int, int]  # a stronger candidate and a weaker one
_NOBODY, _HARD = 0, 1  # the first two candidates: random play, and the hard level


class Candidate(NamedTuple):
    source: int | None  # which of the agents; None for random play
    temperature: float
    player: Player  # with the temperature in its weights


class Level(NamedTuple):
    candidate: Candidate
    outcome: Outcome  # against the level below, or for the lowest against random play


def choose_levels(
    arena: Arena, agents: Sequence[SavedAgent], games: int, seed: int, warmth: float = 1.0
) -> list[Level]:
    """Easy, medium and hard, each measured on games that had no part in the choice.

    `agents[0]` is the champion, from which hard is made. The others are to make the smallest step,
    from random play up to hard, as large as it can be. `warmth` multiplies every temperature tried.
    """

    def candidate(source: int, relative: float) -> Candidate:
        (blueprint, weights, _), temperature = agents[source], warmth * relative
        player = Player(blueprint, tempered(blueprint, weights, temperature))
        return Candidate(source, temperature, player)

    cool = [candidate(0, each) for each in _COOL]
    hard = _warmest_of_the_best(arena, cool, games, (seed, 0))
    field = [
        Candidate(None, 1.0, RANDOM),
        hard,
        *(candidate(0, each) for each in _CHAMPIONS_WARM if warmth * each > hard.temperature),
        *itertools.starmap(candidate, itertools.product(range(1, len(agents)), _SNAPSHOTS_WARM)),
    ]
    players = [each.player for each in field]
    shortlist = _shortlist(_Trial(arena, players, max(games // _TRIAL_SHARE, 1), (seed, 1)))
    second = _Trial(arena, players, max(games // 2, 1), (seed, 2))
    second.play([step for pair in shortlist for step in _steps(pair)])
    steps = _steps(max(shortlist, key=lambda pair: second.merit(_steps(pair))))
    fresh = _Trial(arena, players, games, (seed, 3))
    fresh.play(steps)
    return [Level(field[step[0]], fresh.outcomes[step]) for step in steps]


def _warmest_of_the_best(
    arena: Arena, cool: Sequence[Candidate], games: int, seed: tuple[int, ...]
) -> Candidate:
    """Cold play repeats itself and never bluffs, so it must earn clearly more to be chosen."""
    scored = arena.spec.is_scored
    outcomes = arena.play(
        [Match(each.player, (cool[0] if scored else each).player, games, seed) for each in cool]
    )
    best = max(outcomes, key=lambda outcome: outcome.mean_return)
    enough = best.mean_return - best.returns.std() / np.sqrt(games)
    return next(c for c, found in zip(cool, outcomes, strict=True) if found.mean_return >= enough)


def _steps(pair: Pair) -> list[Pair]:
    medium, easy = pair
    return [(easy, _NOBODY), (medium, easy), (_HARD, medium)]


class _Trial:
    """Matches among the candidates, each played once.

    Where games are not won and lost, each plays with itself, and the higher return takes a game.
    """

    def __init__(
        self, arena: Arena, players: Sequence[Player], games: int, seed: tuple[int, ...]
    ) -> None:
        self._arena, self.players, self._games, self._seed = arena, players, games, seed
        self.outcomes: dict[Pair, Outcome] = {}
        self._alone: dict[int, Outcome] = {}

    def play(self, pairs: Sequence[Pair]) -> None:
        new = sorted(set(pairs) - set(self.outcomes))
        if self._arena.spec.is_scored:
            self.outcomes.update(zip(new, self._matches(new), strict=True))
            return
        unseen = sorted(set(itertools.chain(*new)) - set(self._alone))
        self._alone.update(zip(unseen, self._matches([(a, a) for a in unseen]), strict=True))
        for upper, lower in new:
            own = self._alone[upper]
            wins = (1 + np.sign(own.returns - self._alone[lower].returns)) / 2
            self.outcomes[upper, lower] = Outcome(own.sides, wins, own.returns)

    def score(self, pair: Pair) -> float:
        return two_player_score(self._arena, self.outcomes[pair])

    def merit(self, steps: Sequence[Pair]) -> tuple[float, float]:
        """Distinct levels come first, and then even steps. Leaving a step out never lowers it."""
        between_levels = (self.score(step) for step in steps if step[1] != _NOBODY)
        return min(_AMPLE, *between_levels), min(map(self._height, steps))

    def _height(self, pair: Pair) -> float:
        if self._arena.spec.is_scored:
            return self.score(pair)
        return self._alone[pair[0]].mean_return - self._alone[pair[1]].mean_return

    def _matches(self, pairs: Sequence[Pair]) -> list[Outcome]:
        players = self.players
        return self._arena.play(
            [Match(players[a], players[b], self._games, (*self._seed, a, b)) for a, b in pairs]
        )


def two_player_score(arena: Arena, outcome: Outcome) -> float:
    """Where stakes vary, each game counts by its stake: the most hands can be won at a loss."""
    spec, gains = arena.spec, outcome.gains
    if not spec.is_scored:
        return outcome.score
    table = Payoffs.empty(2, len(spec.sides))
    table.add(0, 1, outcome.scores, gains)
    if gains is not None and table.stakes_vary:
        return 0.5 + 0.5 * float(gains.sum() / np.abs(gains).sum())
    return spec.rescaled(outcome.score)


def _shortlist(trial: _Trial) -> list[Pair]:
    """The best (medium, easy). A pair meets only while its outer steps leave it a chance."""
    middle = range(_HARD + 1, len(trial.players))
    trial.play([step for each in middle for step in ((each, _NOBODY), (_HARD, each))])
    rising = sorted(middle, key=lambda c: trial.score((c, _NOBODY)) - trial.score((_HARD, c)))

    def promise(pair: Pair) -> tuple[float, float]:
        return trial.merit(_steps(pair)[::2])

    def merit(pair: Pair) -> tuple[float, float]:
        return trial.merit(_steps(pair))

    waiting = sorted(itertools.combinations(rising[::-1], 2), key=promise, reverse=True)
    tried: list[Pair] = []
    while waiting and (not tried or promise(waiting[0]) > merit(tried[0])):
        batch, waiting = waiting[:_BATCH], waiting[_BATCH:]
        trial.play(batch)
        tried = sorted([*tried, *batch], key=merit, reverse=True)
    return tried[:_BATCH]
