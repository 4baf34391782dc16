"""What the report's best agent is worth in simulations of plain tree search."""

import jax

from sparring.core.errors import UsageError
from sparring.core.text import counted
from sparring.envs.config import EnvConfig
from sparring.evaluation.arena import Arena
from sparring.evaluation.mcts_worth import Worth, games_a_match, measure_worth
from sparring.players import SearchPlayer
from sparring.report.participants import Note
from sparring.report.standings import Standings
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.vector_env import Game


def worth_of_best(
    standings: Standings, game: Game, env: EnvConfig, seconds: float, say: Note
) -> Worth | None:
    """None in a cooperative game, and in one that cannot be searched."""
    if not (seconds and game.spec.is_scored):
        return None
    runtime, rules = EnvRuntime(game, env), standings.rules
    try:
        runtime.require_fit(SearchPlayer(None, 1))
    except UsageError:
        return None
    say(f"Playing plain tree search, for up to {seconds:g} s...")
    with runtime:
        arena = Arena(
            runtime,
            jax.local_devices()[:1],
            num_envs=games_a_match(game.spec),
            opening_moves=rules.opening_moves,
            max_steps=rules.max_steps,
        )
        return measure_worth(arena, standings.participants[standings.leaders[0]].player, seconds)


def worth_text(worth: Worth) -> str:
    low, high = worth.low, worth.high
    if low and high:
        count = f"about {worth.simulations:,} simulations a move (95% interval {low:,} to {high:,})"
    elif bound := low or high:
        count = f"{'more' if low else 'fewer'} than {counted(bound, 'simulation')} a move"
    else:
        return "There was too little time to compare it with mcts:N. Raise --mcts-seconds."
    return f"Against plain tree search (mcts:N), its network alone is worth {count}."
