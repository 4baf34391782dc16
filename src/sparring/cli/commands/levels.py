"""`levels`."""

import itertools
import os
from typing import Annotated, Any

import numpy as np
from pydantic import Field, FiniteFloat

from sparring.cli.agents import find_game
from sparring.cli.flags import read_flag
from sparring.cli.output import note, print_json, print_lines
from sparring.cli.printouts.levels import level_lines, reach_text
from sparring.config.reading import file_layer, read_value
from sparring.config.schema import Seed
from sparring.core.errors import UsageError
from sparring.core.paths import user_folder
from sparring.core.spaces import EnvSpec
from sparring.core.text import counted
from sparring.evaluation import merit
from sparring.evaluation.levels import Level, OutOfReachError, choose_levels
from sparring.evaluation.outcome import cut_notice
from sparring.learners.dqn import DQNConfig
from sparring.runs.agent_names import RANDOM, champion_of, published_roster, read_agent
from sparring.runs.folder import RunFolder
from sparring.runs.levels import LEVELS, write_levels

# With fewer, luck would choose the levels.
Games = Annotated[int, Field(ge=16, le=10**6)]

_SNAPSHOTS = 6
_VARIED_Q = 0.08  # a temperature of Q values, in typical rewards, at which play varies


def levels(folder: str, *, games: str, seed: str, as_json: bool, **strengths: str | None) -> None:
    asked = _read_strengths(strengths)
    count = read_flag(Games, "games", games)
    chosen_seed = read_flag(Seed, "seed", seed)
    run = RunFolder(user_folder(folder))
    run.require_run()
    name = os.path.join(os.curdir, run.path)  # noqa: PTH118 (a folder may be called `random`)
    game = find_game([name], None)
    champion = champion_of(run)
    snapshots = [champion, *_other_snapshots(run, champion)]
    names = [name, *(f"{name}@{each}" for each in snapshots[1:])]
    agents = [read_agent(each, game.runtime.spec) for each in names]
    note(f"Trying {counted(len(agents), 'agent')} at several temperatures...")
    arena = game.arena()
    spec = arena.spec
    try:
        with game.runtime:
            found = choose_levels(arena, agents, count, chosen_seed, _warmth(run), asked)
    except OutOfReachError as error:
        raise UsageError(
            f"--{error.level} {asked[error.level]:g} is out of reach. "
            f"{reach_text(merit.measure(spec), error.reach)} No level was changed."
        ) from None

    entries = [
        {
            "level": level,
            "snapshot": snapshots[each.candidate.source or 0],
            "temperature": each.candidate.temperature,
            "asked": asked.get(level),
            "against": below,
            **_results(spec, each),
        }
        for level, below, each in zip(LEVELS, (RANDOM, *LEVELS), found.levels, strict=False)
    ]
    document = {
        "env": game.id,
        "kind": spec.kind,
        "par": spec.par if spec.is_scored else 0.5,
        "measure": merit.measure(spec),
        "games": count,
        "cut": found.cut,
        "seed": chosen_seed,
        "reach": list(found.reach),
        "distinct": all(entry["distinct"] for entry in entries[1:]),
        "levels": entries,
    }
    weights = (each.candidate.player.weights or {} for each in found.levels)
    write_levels(run, agents[0].policy_spec, dict(zip(LEVELS, weights, strict=True)), document)
    if found.cut:
        note(f"Warning: {cut_notice(found.cut, game.max_steps)}")
    if as_json:
        print_json("levels", document)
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


def _results(spec: EnvSpec, level: Level) -> dict[str, Any]:
    return {
        "score": level.outcome.score,
        "ci95": list(level.outcome.score_interval),
        "mean_return": level.outcome.mean_return,
        "lead": level.lead,
        "lead_ci95": list(level.lead_interval),
        "distinct": bool(level.lead_interval[0] > 0),
        "strength": merit.mean(spec, level.strength).value,
        "strength_ci95": list(merit.interval(spec, level.strength)),
    }


def _warmth(run: RunFolder) -> float:
    """DQN's snapshots are all but greedy, and levels that cold would repeat a few games."""
    config = file_layer(run.config)
    if read_value(str, "learner.kind", config) != "dqn":
        return 1.0
    own = read_value(float, "learner.temperature", config, default=DQNConfig().temperature)
    return max(_VARIED_Q / own, 1.0)


def _other_snapshots(run: RunFolder, champion: int | None) -> list[int]:
    """A few of the run's own, closer together early on, where strength grows fastest."""
    roster = published_roster(run)
    own = [each for each in roster.ids if each != champion and roster.meta(each).get("steps")]
    places = np.linspace(0, 0.85, _SNAPSHOTS) ** 2 * len(own)
    return [own[place] for place in sorted(set(places.astype(int).tolist()))] if own else []
