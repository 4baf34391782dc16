"""Choosing, measuring and storing a run's levels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.agents.saved import SavedAgent
from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec
from sparring.evaluation import merit
from sparring.evaluation.arena import Arena
from sparring.evaluation.expert import EXPERT, SIMULATIONS, measure_expert
from sparring.evaluation.levels import Level, choose_levels
from sparring.runs.agent_names import RANDOM, champion_of, published_roster, read_agent
from sparring.runs.folder import RunFolder
from sparring.runs.levels import LEVELS, write_levels

_SNAPSHOTS = 6


def candidate_agents(run: RunFolder, name: str, spec: EnvSpec) -> dict[int | None, SavedAgent]:
    """By snapshot, starting with the run's best agent, whose id is None in an unfinished run.

    The others are closer together early in the run, where strength grows fastest.
    """
    champion, roster = champion_of(run), published_roster(run)
    ids = (each for each in roster.ids if "exploiter" not in roster.meta(each))
    own = [each for each in ids if each != champion and roster.meta(each).get("steps")]
    places = np.linspace(0, 0.85, _SNAPSHOTS) ** 2 * len(own)
    others = [own[place] for place in sorted(set(places.astype(int).tolist()))] if own else []
    names = {champion: name, **{each: f"{name}@{each}" for each in others}}
    return {snapshot: read_agent(each, spec) for snapshot, each in names.items()}


def make_levels(
    run: RunFolder,
    game: str,
    arena: Arena,
    candidates: Mapping[int | None, SavedAgent],
    *,
    games: int,
    seed: int,
    asked: Mapping[str, float],
    temperature_scale: float,
) -> dict[str, Any]:
    """Returns the measurements, which are stored with the levels."""
    spec, snapshots, agents = arena.spec, list(candidates), list(candidates.values())
    found = choose_levels(arena, agents, games, seed, temperature_scale, asked)
    levels, no_expert = dict(zip(LEVELS, found.levels, strict=True)), None
    hard = levels["hard"].candidate.player
    try:
        levels[EXPERT] = measure_expert(arena, agents[0], hard, games, seed, temperature_scale)
    except UsageError as error:
        no_expert = str(error)
    entries = {
        level: {
            "level": level,
            "snapshot": snapshots[each.candidate.source],
            "temperature": each.candidate.temperature,
            "asked": asked.get(level),
            "against": below,
            **_results(spec, each),
        }
        for (level, each), below in zip(levels.items(), (RANDOM, *LEVELS), strict=False)
    }
    if expert := entries.get(EXPERT):
        expert |= {"simulations": SIMULATIONS, "games": levels[EXPERT].outcome.games}
    document = {
        "env": game,
        "kind": spec.kind,
        "par": spec.par if spec.is_scored else 0.5,
        "measure": merit.measure(spec),
        "games": games,
        "cut": found.cut,
        "seed": seed,
        "reach": list(found.reach),
        "distinct": all(entries[level]["distinct"] for level in LEVELS[1:]),
        "levels": [entries[level] for level in LEVELS],
        "expert": expert,
        "no_expert": no_expert,
    }
    weights = {level: each.candidate.weights for level, each in levels.items()}
    write_levels(run, agents[0].policy_spec, weights, document)
    return document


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
