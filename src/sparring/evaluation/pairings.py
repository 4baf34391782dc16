"""Matches as pairs of indices: an agent, and the one whose copies fill the other seats."""

import itertools
from typing import TypeVar

from sparring.core.spaces import EnvSpec

Item = TypeVar("Item")


def spread(items: list[Item], count: int) -> list[Item]:
    """Up to `count`, evenly spaced from the first."""
    count = min(count, len(items))
    return [items[place * len(items) // count] for place in range(count)]


def pairings(count: int, head_to_head: bool) -> list[tuple[int, int]]:
    """Head to head, one match serves both players; with more sides it does not."""
    pairs = itertools.combinations if head_to_head else itertools.permutations
    return [(a, b) for a, b in pairs(range(count), 2)]


def table_pairs(spec: EnvSpec, players: int) -> list[tuple[int, int]]:
    """The pairs that fill a payoff table. In a cooperative game, each also plays with itself."""
    if spec.is_scored:
        return pairings(players, len(spec.sides) == 2)
    pairs = itertools.product(range(players), repeat=2)
    return [(agent, others) for agent, others in pairs if spec.seats > 1 or agent == others]
