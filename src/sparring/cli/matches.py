"""`eval`."""

import sys
from typing import Annotated

import jax
from pydantic import Field

from sparring.cli.entrants import find_game, read_entrants
from sparring.cli.exploiting import exploitability
from sparring.cli.flags import read_flag
from sparring.cli.output import print_json
from sparring.cli.recording import Recording
from sparring.core.errors import UsageError
from sparring.judge.arena import LANES, Arena
from sparring.judge.report import fixtures, report
from sparring.present.exploitability import exploitability_lines
from sparring.present.results import result_lines
from sparring.present.text import counted, write_lines
from sparring.training.config import Seed, Steps

Games = Annotated[int, Field(ge=1, le=10**6)]
OpeningMoves = Annotated[int, Field(ge=0, le=10_000)]

_MOST_GAMES = 50_000_000  # over all matches, as each game's result is held in memory


def evaluate(
    names: list[str],
    source: str | None,
    *,
    games: str,
    seed: str,
    opening: str,
    greedy: bool,
    as_json: bool,
    record: str | None,
    role: str | None,
    exploit: bool,
    exploit_steps: str | None,
) -> None:
    count, chosen_seed = read_flag(Games, "games", games), read_flag(Seed, "seed", seed)
    opening_moves = read_flag(OpeningMoves, "opening", opening)
    response_steps = read_flag(Steps | None, "response_steps", exploit_steps)
    if role is not None and record is None:
        raise UsageError("--role only chooses whose play is saved. Add --record, or leave it out.")
    game = find_game(names, source)
    entrants = read_entrants(names, game.venue.spec, greedy)
    recording = None if record is None else Recording(record, game.venue.spec, role)
    planned = fixtures(game.venue.spec, entrants)
    size = f"{counted(len(planned), 'match', 'matches')} of {counted(count, 'game')}"
    if len(planned) * count > _MOST_GAMES:
        raise UsageError(f"{size} pass the limit of {_MOST_GAMES:,} in all. Lower --games.")
    notes = [f"Playing {size}, with {'greedy' if greedy else 'sampled'} moves..."]
    if not opening_moves and any(b and a.player.greedy and b.player.greedy for a, b in planned):
        notes.append(
            "Warning: greedy agents may repeat the same games, and the interval is then too "
            "narrow. Vary them with --opening 2."
        )
    write_lines(notes, sys.stderr)
    arena = Arena(
        game.venue,
        jax.local_devices(),
        lanes=min(LANES, count),
        opening_moves=opening_moves,
        max_steps=game.max_steps,
    )
    with game.venue:
        document = report(
            arena, game.id, entrants, count, chosen_seed, recording.watch if recording else None
        )
        if recording:
            write_lines([recording.save()], sys.stderr)
        if not as_json:  # before a response is trained, which takes long
            write_lines(result_lines(document), sys.stdout)
        if exploit or response_steps:
            found = exploitability(game, entrants, response_steps, count, chosen_seed)
            document["exploitability"] = found
            if not as_json:
                write_lines(exploitability_lines(found), sys.stdout)
    if as_json:
        print_json("eval", document)
