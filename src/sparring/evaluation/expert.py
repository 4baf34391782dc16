"""The expert level: the champion with search, measured against the hard level."""

from sparring.agents.saved import SavedAgent
from sparring.agents.tempering import tempered
from sparring.core.errors import UsageError
from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.levels import (
    Candidate,
    Level,
    head_to_head,
    require_result,
    side_by_side,
)
from sparring.players import RANDOM, Player, SearchPlayer
from sparring.search.run import require_searchable

EXPERT = "expert"
SIMULATIONS = 200  # a move; stored expert levels were measured with this many

# Search is slow, so its matches are shorter than those of the other levels.
_MATCH_SIMULATIONS = 300_000
_FEWEST_GAMES = 16
_LONGEST_GAME = 1000  # steps


def measure_expert(
    arena: Arena, champion: SavedAgent, hard: Player, games: int, seed: int, temperature: float
) -> Level:
    """`temperature` is that of its priors. Raises a UsageError if it cannot search here."""
    spec, weights = arena.spec, tempered(champion.policy_spec, champion.weights, temperature)
    require_searchable(spec)
    expert = SearchPlayer.of(champion.policy_spec, weights, SIMULATIONS, name="The champion")
    if (length := arena.steps / max(arena.games, 1)) > _LONGEST_GAME:
        raise UsageError(f"Games of {length:,.0f} steps would take too long to measure.")
    searches = length / len(spec.sides) if spec.is_scored else length
    games = min(games, max(int(_MATCH_SIMULATIONS / SIMULATIONS / searches), _FEWEST_GAMES))
    pairs: list[tuple[Player, Player, int]]
    if spec.is_scored:
        pairs = [(expert, RANDOM, max(games // 4, _FEWEST_GAMES)), (expert, hard, games)]
    else:
        pairs = [(expert, expert, games), (hard, hard, games)]
    strength, other = arena.play([Match(*pair, (seed, 0, at)) for at, pair in enumerate(pairs)])
    for outcome in (strength, other):
        require_result(spec, outcome)
    step = head_to_head(spec, other) if spec.is_scored else side_by_side(spec, other, strength)
    return Level(Candidate(0, temperature, weights, expert), *step, strength)
