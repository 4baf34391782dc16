"""What the best of several responses gains: a lower bound on an agent's exploitability."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from sparring.core.text import counted
from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.outcome import mean_of
from sparring.players import Player

# The agent's own policy at a lower temperature, or one trained from its weights or from nothing.
Origin = Literal["sharper", "own_weights", "fresh"]

_TRIAL_SHARE = 0.25  # of the games, for each candidate


def lower_bound(
    arena: Arena, target: Player, responses: Mapping[Origin, Player], games: int, seed: int
) -> tuple[dict[str, Any], Player]:
    """A response's return in the target's place, minus the target's own with the same seed.

    The response is whichever did best, greedily or sampling, in other games than those reported.
    """
    candidates = [
        (origin, each)
        for origin, response in responses.items()
        for each in (response.at_temperature(0.0), response)
    ]
    trial = max(round(games * _TRIAL_SHARE), min(games, arena.num_envs))
    tried = arena.play([Match(each, target, trial, (seed, 1)) for _, each in candidates])
    means = np.nan_to_num([outcome.mean_return for outcome in tried], nan=-np.inf)
    origin, best = candidates[means.argmax()]
    deviating, staying = arena.play(
        [Match(each, target, games, (seed, 2)) for each in (best, target)]
    )
    gain = mean_of(deviating.returns - staying.returns, max(deviating.distinct, staying.distinct))
    return {
        # A copy of the target gains 0, so the best response gains at least that.
        "value": max(gain.value, 0.0),
        "ci95": [max(end, 0.0) for end in gain.interval],
        "gain": gain.value,
        "games": int((deviating.finished & staying.finished).sum()),
        "response": origin,
        "response_score": deviating.score,
    }, best


def describe_response(origin: Origin, steps: int) -> str:
    """The start of a sentence."""
    if origin == "sharper":
        return "The same agent, playing its likeliest moves more often,"
    start = "its weights" if origin == "own_weights" else "nothing"
    return f"A response trained from {start} for {counted(steps, 'step')}"
