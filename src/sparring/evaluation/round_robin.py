"""A round robin among named players, as the document that `sparring eval` prints."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sparring.core.spaces import EnvSpec
from sparring.evaluation import merit
from sparring.evaluation.arena import Arena, Match, Watch
from sparring.evaluation.cross_play import cross_play
from sparring.evaluation.outcome import Outcome, mean_of
from sparring.evaluation.pairings import table_pairs
from sparring.players import RANDOM, Player
from sparring.rollout.seating import side_of_seat


class Entrant(NamedTuple):
    name: str
    player: Player


class Pairing(NamedTuple):
    agent: Entrant
    others: Entrant | None  # None where the game has one seat


def plan_matches(spec: EnvSpec, entrants: Sequence[Entrant]) -> list[Pairing]:
    """The matches to play. The first entrant plays in the first."""
    if spec.seats == 1:
        return [Pairing(each, None) for each in entrants]
    if len(entrants) == 1:
        return [Pairing(entrants[0], Entrant("random", RANDOM))]
    return [Pairing(entrants[a], entrants[b]) for a, b in table_pairs(spec, len(entrants))]


def play_round_robin(
    arena: Arena,
    env: str,
    entrants: Sequence[Entrant],
    games: int,
    seed: int,
    watch: Watch | None = None,
) -> dict[str, Any]:
    """Every match has the same seed, so that luck favours no entrant."""
    spec, planned = arena.spec, plan_matches(arena.spec, entrants)
    outcomes = arena.play(
        [
            Match(agent.player, (others or agent).player, games, (seed,))
            for agent, others in planned
        ],
        watch,
    )
    crossed = not spec.is_scored and spec.seats > 1 and len(entrants) > 1
    return {
        "env": env,
        "kind": spec.kind,
        "par": spec.par,
        "ranked_by": merit.measure(spec),
        "max_steps": arena.max_steps,
        "agents": [each.name for each in entrants],
        "matches": [
            {
                "agent": agent.name,
                "others": others and others.name,
                "games": outcome.games,
                "distinct": outcome.distinct,
                "cut": outcome.cut,
                "score": outcome.score,
                "ci95": list(outcome.score_interval),
                "mean_return": outcome.mean_return,
                "return_ci95": list(outcome.return_interval),
                **_net_return(outcome),
                "by_seat": [
                    _in_seat(seat, outcome.on_side(side))
                    for seat, side in enumerate(side_of_seat(spec))
                ],
            }
            for (agent, others), outcome in zip(planned, outcomes, strict=True)
        ],
        **({"cross_play": cross_play(outcomes, len(entrants))} if crossed else {}),
    }


def _in_seat(seat: int, outcome: Outcome) -> dict[str, Any]:
    return {
        "seat": seat,
        "games": outcome.games,
        "score": outcome.score if outcome.games else None,
        "mean_return": outcome.mean_return if outcome.games else None,
        "net_return": _net_return(outcome)["net_return"] if outcome.games else None,
    }


def _net_return(outcome: Outcome) -> dict[str, Any]:
    assert outcome.gains is not None
    mean = mean_of(outcome.gains, outcome.distinct)
    return {"net_return": mean.value, "net_return_ci95": list(mean.interval)}
