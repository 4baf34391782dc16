"""A round robin among runs and their anchors, whose cost does not grow with their leagues."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jax

from sparring.agents.saved import SavedAgent
from sparring.judge.arena import LANES, Arena, Match
from sparring.judge.payoffs import Payoffs, fill, fixtures
from sparring.present.report.contenders import Contender, Note, anchors, history, leader
from sparring.present.report.records import RunRecord
from sparring.present.report.replay import Replay, record_replay
from sparring.present.report.standings import Standings
from sparring.present.text import counted
from sparring.rollout.dealer import Game
from sparring.rollout.venue import Venue
from sparring.training.names import require_fit

_SNAPSHOTS = 15  # beside the champions, over all runs
_FEWEST_SNAPSHOTS = 3
_MOST_GAMES = 512  # a match
_STEPS, _PYTHON_STEPS = 1_000_000, 100_000  # what the tournament aims to stay within
_PYTHON_LANES = 16


class Tournament(NamedTuple):
    standings: Standings
    replay: Replay


def hold_tournament(runs: Sequence[RunRecord], game: Game, note: Note, say: Note) -> Tournament:
    """Games follow the first run's `eval` settings. `note` is told who could not take part."""
    rules, fixed = runs[0].evaluation, anchors(runs, note)
    leaders = [leader(runs, place) for place in range(len(runs))]
    for each in fixed + leaders:
        if each.player.blueprint:
            require_fit(
                SavedAgent(each.player.blueprint, {}, Path(each.name)), game.spec, each.name
            )
    bots = [each.player.bot for each in fixed if each.player.bot]
    with Venue(game, runs[0].env, bots, jax.local_device_count()) as venue:
        lanes = _PYTHON_LANES if venue.is_hosted or bots else LANES
        arena = Arena(
            venue,
            jax.local_devices(),
            lanes=lanes,
            opening_moves=rules.opening_moves,
            max_steps=rules.max_steps,
        )
        arena.play([Match(leaders[0].player, leaders[0].player, lanes, (0,))])
        batches = (_PYTHON_STEPS if venue.is_hosted or bots else _STEPS) // max(arena.steps, 1)

        def matches(snapshots: int) -> int:
            return len(fixtures(game.spec, len(fixed) + len(leaders) * (1 + snapshots)))

        snapshots = math.ceil(_SNAPSHOTS / len(runs))
        while snapshots > _FEWEST_SNAPSHOTS // len(runs) and matches(snapshots) > batches:
            snapshots -= 1
        field: list[Contender] = [*fixed]
        for best in leaders:
            field += history(runs, best, snapshots, note)
        planned = len(fixtures(game.spec, len(field)))
        games = min(max(batches // planned, 1) * lanes, _MOST_GAMES)
        say(f"Playing {counted(planned, 'match', 'matches')} of {counted(games, 'game')}...")
        payoffs = Payoffs.empty(len(field), len(game.spec.sides), game.spec.is_scored)
        fill(payoffs, arena, [each.player for each in field], games, (0,))
        standings = Standings(game.spec, field, payoffs)
        star = field[standings.leaders[0]]
        return Tournament(standings, record_replay(venue, star, rules.max_steps))
