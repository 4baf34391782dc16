"""`play`."""

import contextlib
import itertools
import secrets
import sys
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from sparring.agents.saved import SavedAgent
from sparring.cli.agents import find_game, read_entrants, was_rated_greedy
from sparring.cli.flags import read_flag
from sparring.cli.output import note, print_lines
from sparring.config.relocation import with_network_of
from sparring.config.schema import Seed
from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec
from sparring.core.text import counted
from sparring.evaluation.expert import EXPERT
from sparring.play.advice import Adviser
from sparring.play.boards import layout_of
from sparring.play.live_game import LiveGame
from sparring.play.opponents import Opponents
from sparring.play.rendering import renderable
from sparring.play.terminal import play_in_terminal
from sparring.play.thinking import Thinking
from sparring.play.web.server import PlayServer
from sparring.play.web.session import PlaySession
from sparring.players import Player
from sparring.runs.agent_names import names_run, read_agent, searches, split_name
from sparring.runs.levels import LEVELS, read_level

Seat = Annotated[int, Field(ge=0)]
Port = Annotated[int, Field(ge=0, le=65535)]

_SEEDS = 2**63


def play(
    name: str,
    source: str | None,
    settings: Sequence[str] = (),
    *,
    seat: str,
    seed: str | None,
    greedy: bool | None,
    web: bool,
    port: str,
    search: bool | None = None,
) -> None:
    chosen_seat, chosen_port = read_flag(Seat, "seat", seat), read_flag(Port, "port", port)
    chosen_seed = secrets.randbelow(_SEEDS) if seed is None else read_flag(Seed, "seed", seed)
    if chosen_port and not web:
        raise UsageError("--port is only for play in a browser. Add --web, or leave it out.")
    with PlayServer(chosen_port) if web else contextlib.nullcontext() as server:
        game = find_game([name], source, settings)
        spec = game.runtime.spec
        person = _person(chosen_seat, spec.seats, game.id)
        agent = _agent(name, spec, greedy)
        # A game that is only watched may have thousands of steps.
        wants_search = _wants_search(name, search, greedy) and (person is not None or bool(search))
        if sys.stderr.isatty():
            print("Compiling the game.", file=sys.stderr)
        with renderable(game.runtime, images=web) as runtime:
            runtime.require_fit(agent)
            network, thinking = _network(name), None
            try:
                thinking = Thinking.of(network, runtime, is_repeatable=seed is not None)
            except UsageError as error:
                if search:
                    raise UsageError(f"--search is refused. {error}") from None
                if wants_search and spec.perfect_information:
                    note(f"It plays without search. {error}")
            searching = thinking.player() if thinking and wants_search else None
            policies = network and network.policy_spec.policies(network.weights)
            adviser = Adviser(policies, thinking)
            if server is None:
                live = LiveGame(runtime, searching or agent, person, chosen_seed, game.max_steps)
                play_in_terminal(live, sys.stdin, sys.stdout, layout_of(game.id), adviser)
                return
            seeds = (each % _SEEDS for each in itertools.count(chosen_seed))
            opponents = Opponents(name, agent, lambda level: _agent(level, spec, None), searching)
            session = PlaySession(
                game.id, runtime, opponents, person, seeds, game.max_steps, adviser
            )
            print_lines([f"Open {server.url} to play. Ctrl-C stops the server."])
            server.serve(session)


def _person(seat: int, seats: int, game: str) -> int | None:
    """The person's seat. None in a one-player game, which they only watch."""
    if seat >= seats:
        choice = "Leave it out" if seats == 1 else f"Choose from 0 to {seats - 1}"
        raise UsageError(
            f"--seat {seat} is refused: {game} has {counted(seats, 'seat')}. {choice}."
        )
    return seat if seats > 1 else None


def _wants_search(name: str, search: bool | None, greedy: bool | None) -> bool:
    """Whether to add search to the agent. One whose way of playing was stated keeps that."""
    if searches(name):
        if search is False:
            raise UsageError(f"--no-search is refused: {name} searches. Name another agent.")
        return False
    which = split_name(name)[1] if names_run(name) else ""
    is_open = greedy is None and (which is None or which.isdecimal())
    if search and not is_open:
        raise UsageError("--search needs DIR or DIR@ID, without --greedy or --sampled.")
    return is_open and search is not False


def _network(name: str) -> SavedAgent | None:
    """The one that searches and advises: the named snapshot, or else the best of its run."""
    if not names_run(name):
        return None
    folder, which = split_name(name)
    if which in (*LEVELS, EXPERT):
        return with_network_of(folder, read_level(folder, "hard")[0])
    snapshot = which if which and which.isdecimal() else ""
    return with_network_of(folder, read_agent(f"{folder.path}@{snapshot}"))


def _agent(name: str, spec: EnvSpec, greedy: bool | None) -> Player:
    agents = read_entrants([name], spec, was_rated_greedy(name) if greedy is None else greedy)
    if len(agents) != 1:
        raise UsageError(f"{name} names many agents, and one is needed here. Use DIR or DIR@ID.")
    return agents[0].player
