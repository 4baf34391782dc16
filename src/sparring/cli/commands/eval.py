"""`eval`."""

from typing import Annotated

from pydantic import Field

from sparring.cli.agents import agents_and_settings, find_game, read_entrants
from sparring.cli.commands.eval_record import Recording
from sparring.cli.flags import read_flag
from sparring.cli.output import note, print_json, print_lines
from sparring.cli.printouts.eval import result_lines
from sparring.cli.printouts.eval_exploitability import exploitability_lines
from sparring.config.schema import Seed, Steps
from sparring.core.errors import UsageError
from sparring.core.text import counted
from sparring.evaluation.round_robin import plan_matches, play_round_robin
from sparring.training.worst_case import WorstCase

Games = Annotated[int, Field(ge=1, le=10**6)]
OpeningMoves = Annotated[int, Field(ge=0, le=10_000)]

_MOST_GAMES = 50_000_000  # over all matches, as each game's result is held in memory


def evaluate(
    arguments: list[str],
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
    response_steps: str | None,
) -> None:
    count, chosen_seed = read_flag(Games, "games", games), read_flag(Seed, "seed", seed)
    opening_moves = read_flag(OpeningMoves, "opening", opening)
    budget = read_flag(Steps | None, "response_steps", response_steps)
    if role is not None and record is None:
        raise UsageError("--role only chooses whose play is saved. Add --record, or leave it out.")
    names, settings = agents_and_settings(arguments)
    game = find_game(names, source, settings)
    entrants = read_entrants(names, game.runtime.spec, greedy)
    recording = None if record is None else Recording(record, game.runtime.spec, role)
    planned = plan_matches(game.runtime.spec, entrants)
    size = f"{counted(len(planned), 'match', 'matches')} of {counted(count, 'game')}"
    if len(planned) * count > _MOST_GAMES:
        raise UsageError(f"{size} exceed the limit of {_MOST_GAMES:,} in all. Lower --games.")
    note(f"Playing {size}, with {'greedy' if greedy else 'sampled'} moves...")
    arena = game.arena(count, opening_moves)
    with game.runtime:
        document = play_round_robin(
            arena, game.id, entrants, count, chosen_seed, recording.watch if recording else None
        )
        if recording:
            recording.save()
        if not as_json:  # now, as training a best response takes a while
            print_lines(result_lines(document))
        if exploit or budget:
            # Without random openings, which would make it another game.
            worst_case = WorstCase(game.arena(), game.settings, budget, count, chosen_seed, note)
            is_own_game = source is None and not settings
            found = [worst_case.measure(entrant, store=is_own_game) for entrant in entrants]
            document["exploitability"] = found
            if not as_json:
                print_lines(exploitability_lines(found))
    if as_json:
        print_json("eval", document)
