"""A search from start to finish, and the games and sizes that it refuses."""

import time

import numpy as np
from jaxtyping import Int

from sparring.core.errors import UsageError
from sparring.core.memory import available_memory
from sparring.core.spaces import EnvSpec
from sparring.search.contract import Analysis, Evaluator, Simulator
from sparring.search.tree import Tree, node_bytes

MOST_SIMULATIONS = 1_000_000

_CHUNK_BYTES, _CHUNK_GAMES = 2**28, 256
# A game evaluates one more leaf at a time for each so many simulations that it has finished.
_SIMULATIONS_PER_LEAF, _MOST_LEAVES = 12, 32
# No prior can hide a win in one move from a search of this many simulations for each legal move.
_SIMULATIONS_PER_MOVE = 4


def search(
    simulator: Simulator,
    evaluator: Evaluator,
    games: Int[np.ndarray, " rows"],
    simulations: int,
    rng: np.random.Generator,
    seconds: float | None = None,
) -> Analysis:
    """Search these games of the simulator's, a chunk at a time. `seconds` limits each chunk."""
    size = (simulations + 1) * (node_bytes(simulator.spec) + simulator.state_bytes)
    if size > _CHUNK_BYTES and size > (free := available_memory()):
        raise UsageError(
            f"A search of {simulations:,} simulations needs about {size / 1e9:.1f} GB in this "
            f"game, and {free / 1e9:.1f} GB are free. Ask for fewer."
        )
    at_once, parts = min(max(_CHUNK_BYTES // size, 1), _CHUNK_GAMES), []
    for start in range(0, len(games), at_once):
        tree = Tree(simulator, evaluator, games[start : start + at_once], simulations, rng)
        _grow(tree, simulations, seconds)
        parts.append(tree.analysis())
        del tree  # before the next is made
    return Analysis(*map(np.concatenate, zip(*parts, strict=True)))


def _grow(tree: Tree, simulations: int, seconds: float | None) -> None:
    tree.try_every_move(at_most=simulations // _SIMULATIONS_PER_MOVE)
    started = time.monotonic()  # after most of the compiling
    while seconds is None or time.monotonic() - started < seconds:
        done = tree.simulations
        counts = np.minimum(1 + done // _SIMULATIONS_PER_LEAF, _MOST_LEAVES)
        counts = np.minimum(counts, simulations - done) * ~tree.is_proven
        if not counts.any():
            return
        tree.simulate(counts)


def require_simulations(count: object, what: str) -> int:
    is_whole = isinstance(count, int | np.integer) and not isinstance(count, bool)
    if not (is_whole and 1 <= count <= MOST_SIMULATIONS):  # type: ignore[operator]
        raise UsageError(
            f"{what} needs a whole number of simulations from 1 to {MOST_SIMULATIONS:,}, "
            f"not {count!r:.40}."
        )
    return int(count)  # type: ignore[call-overload]


def require_searchable(spec: EnvSpec) -> None:
    if spec.simultaneous:
        raise UsageError("Search needs a game of turns, and seats move at once in this one.")
    if not spec.perfect_information:
        raise UsageError(
            "Search would cheat in a game that hides something, and this one is not known to have "
            "perfect information. If nothing is hidden, set env.perfect_information=true."
        )
    if any(len(role.action.branches) != 1 or role.action.bounds for role in spec.roles):
        raise UsageError("Search needs a game in which a move is one choice from a list.")
    if not spec.can_copy:
        raise UsageError(
            "Search needs to copy the game's state, and this game cannot be copied. JAX games, "
            "most of OpenSpiel's and plain Python classes can, and exec: games cannot."
        )
