"""What a trained response gains against an agent: a lower bound on its exploitability."""

from typing import Any

from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.outcome import mean_of
from sparring.players import Player


def lower_bound(
    arena: Arena, target: Player, response: Player, games: int, seed: int
) -> dict[str, Any]:
    """The response's return in the target's place, minus the target's own with the same seed.

    It plays greedily or samples, whichever did better in other games than those reported.
    """
    variants = [response.at_temperature(0.0), response]
    tried = arena.play([Match(each, target, games, (seed, 1)) for each in variants])
    best = variants[not tried[0].games or tried[1].mean_return > tried[0].mean_return]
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
        "response_score": deviating.score,
    }
