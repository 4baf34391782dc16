"""`play`."""

import secrets
import sys
from typing import Annotated

from pydantic import Field

from sparring.cli.entrants import find_game, read_entrants, was_rated_greedy
from sparring.cli.flags import read_flag
from sparring.core.errors import UsageError
from sparring.present.game import LiveGame
from sparring.present.terminal import play_in_terminal
from sparring.present.text import counted
from sparring.training.config import Seed

Seat = Annotated[int, Field(ge=0)]


def play(
    name: str,
    source: str | None,
    *,
    seat: str,
    seed: str | None,
    greedy: bool | None,
    web: bool,
    port: str,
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
