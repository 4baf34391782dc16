"""`eval` and `play`."""

import secrets
import sys
from typing import Annotated

import jax
from pydantic import Field

from sparring.cli.entrants import find_game, read_entrants, was_rated_greedy
from sparring.cli.flags import read_flag
from sparring.cli.output import print_json
from sparring.core.errors import UsageError
from sparring.judge.arena import LANES, Arena
from sparring.judge.report import fixtures, report
from sparring.present.game import LiveGame
from sparring.present.results import result_lines
from sparring.present.terminal import play_in_terminal
from sparring.present.text import counted, write_lines
from sparring.training.config import Seed

Games = Annotated[int, Field(ge=1, le=10**6)]
OpeningMoves = Annotated[int, Field(ge=0, le=10_000)]
Seat = Annotated[int, Field(ge=0)]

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
) -> None:
    count, chosen_seed = read_flag(Games, "games", games), read_flag(Seed, "seed", seed)
    opening_moves = read_flag(OpeningMoves, "opening", opening)
    game = find_game(names, source)
    entrants = read_entrants(names, game.venue.spec, greedy)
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
        document = report(arena, game.id, entrants, count, chosen_seed)
    if as_json:
        print_json("eval", document)
    else:
        write_lines(result_lines(document), sys.stdout)


def play(
    name: str, source: str | None, *, seat: str, seed: str | None, greedy: bool | None
) -> None:
    chosen_seat = read_flag(Seat, "seat", seat)
    chosen_seed = secrets.randbits(63) if seed is None else read_flag(Seed, "seed", seed)
    game = find_game([name], source)
    seats = game.venue.spec.seats
    if chosen_seat >= seats:
        choice = "Leave it out" if seats == 1 else f"Choose from 0 to {seats - 1}"
        raise UsageError(
            f"--seat {chosen_seat} is refused: {game.id} has {counted(seats, 'seat')}. {choice}."
        )
    agents = read_entrants(
        [name], game.venue.spec, was_rated_greedy(name) if greedy is None else greedy
    )
    if len(agents) != 1:
        raise UsageError(f"{name} names many agents, and one is needed here. Use DIR or DIR@ID.")
    person = chosen_seat if seats > 1 else None
    with game.venue:
        live = LiveGame(game.venue, agents[0].player, person, chosen_seed, game.max_steps)
        play_in_terminal(live, sys.stdin, sys.stdout)
