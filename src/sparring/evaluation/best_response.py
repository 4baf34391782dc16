"""What a trained response gains against an agent: a lower bound on its exploitability."""

from typing import Any

from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.outcome import mean_of
from sparring.players import Player


def lower_bound(
    arena: Arena, target: Player, response: Player, games: int, seed: int
) -> dict[str, Any]:
    """The response's return in the target's place, less the target's own on the same deals.

    It plays greedily or samples, whichever did better in other games than those reported.
    """
    styles = [response.at_temperature(0.0), response]
    trials = arena.play([Match(each, target, games, (seed, 1)) for each in styles])
    best = styles[not trials[0].games or trials[1].mean_return > trials[0].mean_return]
    deviating, staying = arena.play(
        [Match(each, target, games, (seed, 2)) for each in (best, target)]
    )
    gain = mean_of(deviating.returns - staying.returns, max(deviating.distinct, staying.distinct))
    return {
        # An agent can always answer itself, so no gain below 0 is the best.
        "value": max(gain.value, 0.0),
        "ci95": [max(end, 0.0) for end in gain.interval],
        "gain": gain.value,
        "games": int((deviating.finished & staying.finished).sum()),
        "response_score": deviating.score,
    }
