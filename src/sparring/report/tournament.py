"""A round robin among runs and their anchors, whose cost does not grow with their leagues."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from sparring.core.text import counted
from sparring.evaluation.arena import MATCH_ENVS, Arena, Match
from sparring.evaluation.config import EvalConfig
from sparring.evaluation.outcome import cut_notice
from sparring.evaluation.pairings import spread, table_pairs
from sparring.evaluation.payoffs import Payoffs, fill
from sparring.players import RANDOM, Player
from sparring.report.participants import Note, Participant, anchors, history
from sparring.report.records import RunRecord
from sparring.report.sample_game import SampleGame, play_sample_game
from sparring.report.standings import RANDOM_PLACE, Standings
from sparring.report.worst_case import WorstCase, worst_cases
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.vector_env import Game
from sparring.runs.agent_names import require_fit

_SNAPSHOTS = 15  # beside the champions, over all runs
_MIN_SNAPSHOTS = 3
_MAX_GAMES = 512  # a match
_STEPS, _PYTHON_STEPS = 1_000_000, 100_000  # what the round robin aims to stay within
_PYTHON_MATCH_ENVS = 16
_CLEAR_LEAD = 2  # margins. A smaller lead might not hold in another report
_LONGER = 16  # times `_MAX_GAMES`, for a match that decides the verdict


class Tournament(NamedTuple):
    standings: Standings
    sample: SampleGame
    worst_cases: Sequence[WorstCase] = ()


def common_rules(runs: Sequence[RunRecord]) -> EvalConfig:
    """One mode for all: greedy play beats sampled play, so a mixture would decide the result."""
    return EvalConfig(
        greedy=all(run.evaluation.greedy for run in runs),
        opening_moves=max(run.evaluation.opening_moves for run in runs),
        max_steps=max(run.evaluation.max_steps for run in runs),
    )


def run_tournament(
    runs: Sequence[RunRecord], game: Game, note: Note, say: Note
) -> Tournament | None:
    """None if no champion finished a game. `note` is told who could not take part."""
    # Seeds follow this order, so results do not depend on how the runs were listed.
    order = sorted(range(len(runs)), key=lambda place: runs[place].folder.path.resolve())
    rules = common_rules(runs)
    fixed = anchors([runs[place] for place in order], rules.temperature, note)
    for run in runs:
        require_fit(run.best, game.spec, run.folder.path)
    snapshots = math.ceil(_SNAPSHOTS / len(runs))
    histories = [history(runs, place, snapshots, rules.temperature, note) for place in order]
    bots = [bot for each in fixed for bot in each.player.bots]
    with EnvRuntime(game, runs[order[0]].env, bots, jax.local_device_count()) as runtime:
        num_envs = _PYTHON_MATCH_ENVS if runtime.calls_python else MATCH_ENVS
        arena = Arena(
            runtime,
            jax.local_devices(),
            num_envs=num_envs,
            opening_moves=rules.opening_moves,
            max_steps=rules.max_steps,
        )
        if not _pilot(arena, [each[0].player for each in histories]):
            note(cut_notice(arena.cut, rules.max_steps))
            return None
        batches = (_PYTHON_STEPS if runtime.calls_python else _STEPS) // max(arena.steps, 1)

        def matches(snapshots: int) -> int:
            return len(table_pairs(game.spec, len(fixed) + len(runs) * (1 + snapshots)))

        while snapshots > _MIN_SNAPSHOTS // len(runs) and matches(snapshots) > batches:
            snapshots -= 1
        participants: list[Participant] = [*fixed]
        for best, *rest in histories:
            chosen = [best, *spread(rest, snapshots)]
            participants += sorted(chosen, key=lambda each: each.steps or 0)
        planned = len(table_pairs(game.spec, len(participants)))
        games = min(max(batches // planned, 1) * num_envs, _MAX_GAMES)
        say(f"Playing {counted(planned, 'match', 'matches')} of {counted(games, 'game')}...")
        standings = _round_robin(arena, participants, rules, games, batches, say)
        if np.isnan(standings.merits[standings.leaders[0]]):
            note(cut_notice(arena.cut, rules.max_steps))
            return None
        leader = standings.participants[standings.leaders[0]]
        sample = play_sample_game(runtime, leader, rules.max_steps)
        return Tournament(standings, sample, worst_cases(runs, runtime, rules.max_steps, note))


def _round_robin(
    arena: Arena, entered: list[Participant], rules: EvalConfig, games: int, batches: int, say: Note
) -> Standings:
    """`batches` is the budget. The result lists the anchors, and then each run's players."""
    payoffs, players = Payoffs.empty(len(entered), arena.spec), [each.player for each in entered]
    fill(payoffs, arena, players, games, (0,))
    # A close result is replayed with up to half as many steps again. Its first games are dropped,
    # because they selected it and would bias it.
    for stage, close_pairs in enumerate((_close_between_runs, _close_to_random), 1):
        if pairs := close_pairs(Standings(arena.spec, entered, payoffs, rules)):
            more = min(batches // (2 * len(pairs)) * arena.num_envs, _LONGER * _MAX_GAMES)
            if more >= 2 * payoffs.games[tuple(np.transpose(pairs))].max() > 0:
                size = f"{counted(len(pairs), 'match', 'matches')} of {counted(more, 'game')}"
                say(f"The result is close. Playing {size}...")
                fill(payoffs, arena, players, more, (stage,), pairs)
    runs = [-1 if each.run is None else each.run for each in entered]
    listed = np.argsort(runs, kind="stable").tolist()
    return Standings(arena.spec, [entered[at] for at in listed], payoffs.among(listed), rules)


def _pilot(arena: Arena, champions: Sequence[Player]) -> bool:
    """Plays a few games to measure their length. False if none ends."""
    pairs = [(each, each) for each in champions] + [(champions[0], RANDOM)] * arena.spec.is_scored
    return any(arena.play([Match(*pair, arena.num_envs, (0,))])[0].games for pair in pairs)


def _close_between_runs(standings: Standings) -> list[tuple[int, int]]:
    """The matches that decide the gap between the two best runs, if it is close."""
    top, spec = standings.leaders[:2], standings.spec
    if len(top) < 2 or not _is_close(*standings.gap(*top)):
        return []
    if not spec.is_scored:
        return [(place, place) for place in top]
    return [pair for pair in table_pairs(spec, len(standings.participants)) if set(pair) & set(top)]


def _close_to_random(standings: Standings) -> list[tuple[int, int]]:
    """The matches that decide the best run's lead over random play, if it is close."""
    best = standings.leaders[0]
    if not _is_close(*standings.over_random(best)):
        return []
    if standings.spec.is_scored:
        return [(best, RANDOM_PLACE)]
    return [(best, best), (RANDOM_PLACE, RANDOM_PLACE)]


def _is_close(lead: float, margin: float) -> bool:
    return bool(abs(lead) < _CLEAR_LEAD * margin)
