"""Choosing easy, medium and hard among snapshots and temperatures, by playing them.

A player's strength is its merit against random play, or in a cooperative game with its own copies.
A level is the champion at the temperature that gives a requested or evenly spaced strength. Where
every good player always beats random play, strength tells nothing, and candidates play each other.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sparring.agents.saved import SavedAgent
from sparring.agents.tempering import tempered
from sparring.agents.weights import Arrays
from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec
from sparring.evaluation import merit
from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.outcome import Mean, Outcome
from sparring.players import RANDOM, NetworkPlayer, Player

LEVELS = ("easy", "medium", "hard")

# Temperatures. Below these, hard would gain little and magnify runtimes' rounding differences.
_HARD_TEMPERATURES = (1.0, 1 / 2, 1 / 4, 1 / 8)
_MAX_TEMPERATURE = 4096.0  # at which the champion plays almost at random
# For easy and medium. Two nearly greedy players repeat a few games, which says little.
_CHAMPION_TEMPERATURES = (1.0, 1.4, 2.0, 2.8, 4.0, 8.0, 16.0)
_SNAPSHOT_TEMPERATURES = (1.0, 2.0)
_SATURATED = 0.9  # a win rate against random, above which it no longer tells players apart
_REFINEMENTS = 2
_BATCH = 8  # pairs tried at a time, and pairs that get a second, longer match
_SCREENING_SHARE = 8  # a first match has this many times fewer games

Pair = tuple[int, int]  # a stronger candidate and a weaker one
_RANDOM, _HARD = 0, 1  # the indices of random play and the hard level


class Candidate(NamedTuple):
    source: int  # which of the agents
    temperature: float
    weights: Arrays  # with the temperature in them, and the agent's value
    player: Player


class Level(NamedTuple):
    candidate: Candidate
    outcome: Outcome  # against the level below, or for the lowest against random play
    lead: float  # in merit, over the same rival
    lead_interval: tuple[float, float]
    strength: Outcome


class LevelChoice(NamedTuple):
    levels: list[Level]
    reach: tuple[float, float]  # the strengths that a level can be asked to have
    cut: int  # how many of the games that measured the levels were cut


class OutOfReachError(UsageError):
    def __init__(self, level: str, reach: tuple[float, float]) -> None:
        super().__init__(f"No {level} level has the strength that was asked for.")
        self.level, self.reach = level, reach


def choose_levels(
    arena: Arena,
    agents: Sequence[SavedAgent],
    games: int,
    seed: int,
    scale: float = 1.0,
    asked: Mapping[str, float] | None = None,
) -> LevelChoice:
    """Easy, medium and hard, each measured on games that had no part in the choice.

    `agents[0]` is the champion, from which hard is always made. `asked` gives the strength of any
    level. `scale` multiplies every temperature tried.
    """
    search, asked = _Search(arena, agents, games, seed, scale), asked or {}
    best = search.best_champion()
    low, high, margin = search.reach(best)
    for level, strength in asked.items():
        if not low < strength <= high + margin:
            raise OutOfReachError(level, (low, high))
    targets = _targets(arena.spec, asked, low, high)
    placed = search.at_strengths(best, targets) if targets else {}
    placed.setdefault("hard", best)
    if len(placed) < len(LEVELS):
        placed = search.by_matches(placed)
    levels, cut = search.measure([placed[level] for level in LEVELS])
    return LevelChoice(levels, (low, high), cut)


def _targets(
    spec: EnvSpec, asked: Mapping[str, float], low: float, high: float
) -> dict[str, float]:
    """The strengths asked for, and even steps between them unless strength has saturated."""
    known = {-1: low, 2: high} | {LEVELS.index(level): each for level, each in asked.items()}
    targets = dict(asked)
    for below, above in itertools.pairwise(sorted(known)):
        if spec.ranks_by_return or spec.rescaled(known[above]) < _SATURATED:
            steps = np.linspace(known[below], known[above], above - below + 1)[1:-1]
            targets |= zip(LEVELS[below + 1 : above], steps.tolist(), strict=True)
    return targets


class _Search:
    """No two matches share their games."""

    def __init__(
        self, arena: Arena, agents: Sequence[SavedAgent], games: int, seed: int, scale: float
    ) -> None:
        self._arena, self._spec, self._agents = arena, arena.spec, agents
        self._games, self._screening_games, self._scale = (
            games,
            max(games // _SCREENING_SHARE, 1),
            scale,
        )
        self._seeds = ((seed, each) for each in itertools.count())
        self._curve: list[tuple[float, float, int]] = []  # log2 temperature, strength, games

    def best_champion(self) -> Candidate:
        """A lower temperature must do clearly better, as it repeats itself and bluffs less."""
        options, seed = (
            [self._candidate(0, self._scale * t) for t in _HARD_TEMPERATURES],
            next(self._seeds),
        )
        rivals = [options[0]] * len(options) if self._spec.is_scored else options
        matches = [
            Match(a.player, b.player, self._games, seed)
            for a, b in zip(options, rivals, strict=True)
        ]
        means = [merit.mean(self._spec, each) for each in self._arena.play(matches)]
        best = max(means, key=lambda mean: np.nan_to_num(mean.value, nan=-np.inf))
        enough = best.value - np.nan_to_num(best.error)
        return next(
            (c for c, m in zip(options, means, strict=True) if m.value >= enough), options[0]
        )

    def reach(self, best: Candidate) -> tuple[float, float, float]:
        """The lowest strength, the highest, and the margin of error of the highest."""
        high = require_result(self._spec, top := self._measure_curve([best], self._games)[0])
        low = merit.par(self._spec)
        if not self._spec.is_scored:
            low = require_result(self._spec, self._play([(RANDOM, RANDOM)], self._games)[0])
        weakest = self._measure_curve(
            [self._candidate(0, self._scale * _MAX_TEMPERATURE)], self._games
        )[0]
        # Discrete choices become uniform, but a wide Gaussian may still beat random play.
        if any(role.action.bounds for role in self._spec.roles):
            low = max(low, merit.interval(self._spec, weakest)[0])
        return low, high, float(np.nan_to_num(merit.interval(self._spec, top)[1] - high))

    def at_strengths(self, best: Candidate, targets: Mapping[str, float]) -> dict[str, Candidate]:
        """The champion, at the temperatures that give these strengths."""
        ends = np.log2([best.temperature, self._scale * _MAX_TEMPERATURE])

        def champions(logs: np.ndarray) -> list[Candidate]:
            return [self._candidate(0, float(2**each)) for each in np.clip(logs, *ends).ravel()]

        self._measure_curve(champions(np.arange(ends[0] + 1, ends[1] - 0.5)), self._screening_games)
        for _ in range(_REFINEMENTS):
            near = np.add.outer(self._fit(list(targets.values())), (-0.5, 0, 0.5))
            self._measure_curve(champions(near), self._games)
        return dict(zip(targets, champions(self._fit(list(targets.values()))), strict=True))

    def by_matches(self, placed: Mapping[str, Candidate]) -> dict[str, Candidate]:
        """Fills in easy and medium, so that the smallest step from random to hard is largest."""
        hard, snapshots = placed["hard"], range(1, len(self._agents))
        settings = [
            *(
                (0, each)
                for each in _CHAMPION_TEMPERATURES
                if self._scale * each > hard.temperature
            ),
            *itertools.product(snapshots, _SNAPSHOT_TEMPERATURES),
        ]
        if len(settings) < 2:  # the strength asked of hard needed a high temperature
            settings = [
                (0, each * hard.temperature / self._scale) for each in _CHAMPION_TEMPERATURES[1:]
            ]
        given = [level for level in ("medium", "easy") if level in placed]
        candidates = [
            hard,
            *(placed[level] for level in given),
            *(self._candidate(source, self._scale * each) for source, each in settings),
        ]
        by_index = dict(enumerate(candidates, _HARD))
        players: dict[int, Player] = {_RANDOM: RANDOM} | {
            at: each.player for at, each in by_index.items()
        }
        scores: dict[Pair, float] = {}
        # A placed level's step to random or hard is the same for every pair, so it is ignored.
        settled = {"easy": (_HARD + 1, _RANDOM), "medium": (_HARD, _HARD + 1)}
        ignored = [settled[level] for level in given]

        def play(pairs: Sequence[Pair], games: int) -> None:
            new = sorted(set(pairs) - set(scores))
            found = self._play([(players[a], players[b]) for a, b in new], games)
            rates = np.nan_to_num([merit.win_rate(self._spec, each) for each in found])
            scores.update(zip(new, rates.tolist(), strict=True))

        def smallest_step(pair: Pair) -> float:
            """A step that has not been played counts as the largest possible."""
            return min(scores.get(step, 1.0) for step in _steps(pair) if step not in ignored)

        middle = range(_HARD + 1, len(players))
        play(
            [step for each in middle for step in ((each, _RANDOM), (_HARD, each))],
            self._screening_games,
        )
        if given:
            waiting = [(middle[0], each) for each in middle[1:]]
            waiting = waiting if given == ["medium"] else [pair[::-1] for pair in waiting]
        else:
            falling = sorted(middle, key=lambda each: scores[_HARD, each] - scores[each, _RANDOM])
            waiting = list(itertools.combinations(falling, 2))
        # A pair plays only if its steps to random and to hard could still make it the best.
        waiting.sort(key=smallest_step, reverse=True)
        tried: list[Pair] = []
        while waiting and (not tried or smallest_step(waiting[0]) > smallest_step(tried[0])):
            batch, waiting = waiting[:_BATCH], waiting[_BATCH:]
            play(batch, self._screening_games)
            tried = sorted([*tried, *batch], key=smallest_step, reverse=True)[:_BATCH]
        scores.clear()
        play([step for pair in tried for step in _steps(pair)], max(self._games // 2, 1))
        medium, easy = max(tried, key=smallest_step)
        return {"easy": by_index[easy], "medium": by_index[medium], "hard": hard}

    def measure(self, chosen: Sequence[Candidate]) -> tuple[list[Level], int]:
        """Plays each level against the one below. Also returns how many games were cut."""
        spec = self._spec
        players: list[Player] = [each.player for each in chosen]
        pairs: list[tuple[Player, Player]]
        if spec.is_scored:
            pairs = [(each, RANDOM) for each in players]
            pairs += zip(players[1:], players, strict=False)
        else:
            pairs = [(each, each) for each in (*players, RANDOM)]
        outcomes = self._play(pairs, self._games)
        for each in outcomes:
            require_result(spec, each)
        strengths, rest = outcomes[: len(chosen)], outcomes[len(chosen) :]
        if spec.is_scored:
            steps = [head_to_head(spec, each) for each in (strengths[0], *rest)]
        else:
            steps = [side_by_side(spec, *each) for each in itertools.pairwise(rest + strengths)]
        levels = [
            Level(each, *step, strength)
            for each, step, strength in zip(chosen, steps, strengths, strict=True)
        ]
        return levels, sum(each.cut for each in outcomes)

    def _candidate(self, source: int, temperature: float) -> Candidate:
        policy_spec, weights, _ = self._agents[source]
        weights = tempered(policy_spec, weights, temperature)
        return Candidate(source, temperature, weights, NetworkPlayer.of(policy_spec, weights))

    def _play(self, pairs: Sequence[tuple[Player, Player]], games: int) -> list[Outcome]:
        return self._arena.play([Match(a, b, games, next(self._seeds)) for a, b in pairs])

    def _measure_curve(self, champions: Sequence[Candidate], games: int) -> list[Outcome]:
        """Measures their strengths, and adds them to the curve of strength by temperature."""
        is_scored = self._spec.is_scored
        pairs = [(each.player, RANDOM if is_scored else each.player) for each in champions]
        outcomes = self._play(pairs, games)
        self._curve += [
            (np.log2(each.temperature), merit.mean(self._spec, found).value, found.games)
            for each, found in zip(champions, outcomes, strict=True)
            if found.games
        ]
        return outcomes

    def _fit(self, strengths: Sequence[float]) -> np.ndarray:
        """The log2 temperatures that give these strengths, by isotonic regression."""
        from scipy.optimize import isotonic_regression  # slow to import

        logs, found, games = np.array(sorted(self._curve, reverse=True)).T
        fit = isotonic_regression(found, weights=games)
        starts = fit.blocks[:-1]
        return np.interp(
            strengths, fit.x[starts], np.add.reduceat(logs * games, starts) / fit.weights
        )


def _steps(pair: Pair) -> list[Pair]:
    medium, easy = pair
    return [(easy, _RANDOM), (medium, easy), (_HARD, medium)]


Step = tuple[Outcome, float, tuple[float, float]]  # a match, the lead, and its interval


def head_to_head(spec: EnvSpec, outcome: Outcome) -> Step:
    (low, high), par = merit.interval(spec, outcome), merit.par(spec)
    return outcome, merit.mean(spec, outcome).value - par, (low - par, high - par)


def side_by_side(spec: EnvSpec, lower: Outcome, upper: Outcome) -> Step:
    """For cooperative levels: each played with its own copies, and the higher return wins."""
    below, above = merit.mean(spec, lower), merit.mean(spec, upper)
    lead = Mean(above.value - below.value, float(np.hypot(above.error, below.error)))
    wins = (1 + np.sign(upper.returns - lower.returns)) / 2
    return Outcome(upper.sides, wins, upper.returns), lead.value, lead.interval


def require_result(spec: EnvSpec, outcome: Outcome) -> float:
    if not outcome.games:
        raise UsageError(
            "Levels cannot be measured: every game of a match was cut at the step limit. Raise "
            "eval.max_steps in the run's config.yaml, or give the game a time limit."
        )
    return merit.mean(spec, outcome).value
