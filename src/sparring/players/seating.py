"""Several players at one batch of games."""

from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from sparring.agents.rows import where_rows
from sparring.nets.distributions import Action
from sparring.players.contract import Memory, Player, Probabilities, View
from sparring.players.random import RANDOM, RandomPlayer

AT_RANDOM = -1  # in place of a player's index
_KEY_STREAMS = 3


def choose_by_seat(
    players: Sequence[Player],
    memories: Sequence[Memory],
    view: View,
    player_of_row: Int[Array, " rows"],
    at_random: Bool[Array, " rows"],
    key: PRNGKeyArray,
) -> tuple[tuple[Memory, ...], Action, tuple[Probabilities | None, ...]]:
    """Each row's action from its own player, and every player's memory and probabilities.

    In a row that moves `at_random`, the player still sees the observation.
    """
    keys = jax.random.split(key, _KEY_STREAMS)
    _, action, _ = RANDOM.choose(None, view, keys[RANDOM.key_stream])
    new_memories, probabilities = [], []
    for index, (player, memory) in enumerate(zip(players, memories, strict=True)):
        is_own = (player_of_row == index) & ~at_random
        own_view = view._replace(active=view.active & is_own)
        memory, own_action, own_probabilities = player.choose(
            memory, own_view, keys[player.key_stream]
        )
        action = where_rows(is_own, own_action, action)
        new_memories.append(memory)
        probabilities.append(own_probabilities)
    return tuple(new_memories), action, tuple(probabilities)


def as_arrays(player: Player, bots: Sequence[str]) -> Player:
    """The player as an argument of a compiled program, with its bots numbered as in `bots`."""
    return jax.tree.map(
        lambda leaf: np.int32(bots.index(leaf)) if isinstance(leaf, str) else leaf, player
    )


def canonical_order(players: Sequence[Player]) -> tuple[tuple[Player, ...], list[int]]:
    """The players to compile for, and the index among them of each of those given.

    So that few programs are compiled, kinds always come in one order. A random player needs no
    code: it gets the index `AT_RANDOM`, and a copy of a rival fills its place.
    """
    order = [at for at, player in enumerate(players) if not isinstance(player, RandomPlayer)]
    order.sort(key=lambda at: type(players[at]).__name__)
    ordered = [players[at] for at in order] or [RANDOM]
    padding = ordered[:1] * (len(players) - len(ordered))
    indices = [order.index(at) if at in order else AT_RANDOM for at in range(len(players))]
    return (*ordered, *padding), indices
