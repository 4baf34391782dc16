"""`levels`."""

import itertools
import os
from typing import Annotated

from pydantic import Field, FiniteFloat

from sparring.cli.agents import find_game
from sparring.cli.flags import read_flag
from sparring.cli.output import note, print_json, print_lines
from sparring.cli.printouts.levels import level_lines, reach_text
from sparring.config.reading import file_layer, read_value
from sparring.config.relocation import with_network_of
from sparring.config.schema import Seed
from sparring.core.errors import UsageError
from sparring.core.paths import user_folder
from sparring.core.text import counted
from sparring.evaluation import merit
from sparring.evaluation.levels import OutOfReachError
from sparring.evaluation.outcome import cut_notice
from sparring.learners.dqn import DQNConfig
from sparring.runs.folder import RunFolder
from sparring.runs.levels import LEVELS
from sparring.runs.make_levels import candidate_agents, make_levels

# With fewer games, luck would choose the levels.
Games = Annotated[int, Field(ge=16, le=10**6)]

_DQN_TEMPERATURE = 0.08  # in units of a typical reward; high enough for play to vary


def levels(folder: str, *, games: str, seed: str, as_json: bool, **strengths: str | None) -> None:
    asked = _read_strengths(strengths)
    count = read_flag(Games, "games", games)
    chosen_seed = read_flag(Seed, "seed", seed)
    run = RunFolder(user_folder(folder))
    run.require_run()
    name = os.path.join(os.curdir, run.path)  # noqa: PTH118 (a folder may be called `random`)
    game = find_game([name], None)
    spec = game.runtime.spec
    saved = candidate_agents(run, name, spec)
    candidates = {snapshot: with_network_of(run, agent) for snapshot, agent in saved.items()}
    note(f"Trying {counted(len(candidates), 'agent')} at several temperatures...")
    try:
        with game.runtime:
            document = make_levels(
                run,
                game.id,
                game.arena(),
                candidates,
                games=count,
                seed=chosen_seed,
                asked=asked,
                temperature_scale=_temperature_scale(run),
            )
    except OutOfReachError as error:
        raise UsageError(
            f"--{error.level} {asked[error.level]:g} is out of reach. "
            f"{reach_text(merit.measure(spec), error.reach)} No level was changed."
        ) from None
    if document["cut"]:
        note(f"Warning: {cut_notice(document['cut'], game.max_steps)}")
    if as_json:
        print_json("levels_json", document)
    else:
        print_lines(level_lines(run.path, document))


def _read_strengths(flags: dict[str, str | None]) -> dict[str, float]:
    given = [level for level in LEVELS if flags.get(level) is not None]
    asked = {level: read_flag(FiniteFloat, level, flags[level]) for level in given}
    for lower, upper in itertools.pairwise(given):
        if asked[lower] >= asked[upper]:
            raise UsageError(
                f"--{lower} {asked[lower]:g} is not below --{upper} {asked[upper]:g}. Each is how "
                "well that level itself plays, so they must rise from easy to hard."
            )
    return asked


def _temperature_scale(run: RunFolder) -> float:
    """DQN's snapshots are nearly greedy, so at their own temperature they repeat a few games."""
    config = file_layer(run.config)
    if read_value(str, "learner.kind", config) != "dqn":
        return 1.0
    own = read_value(float, "learner.temperature", config, default=DQNConfig().temperature)
    return max(_DQN_TEMPERATURE / own, 1.0)
