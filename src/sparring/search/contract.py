"""What a search is given, and what it returns. All arrays are NumPy's."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from sparring.agents.records import NOBODY, Movers
from sparring.core.spaces import EnvSpec
from sparring.search.survey import Survey

Nodes = Int[np.ndarray, " rows"]
Values = Float[np.ndarray, "rows seats"]
Priors = Float[np.ndarray, "rows actions"]

ROLLOUT_STEPS = 1000  # a random game that lasts longer counts by its rewards so far


class Positions(NamedTuple):
    """Where a step has led in each row."""

    movers: tuple[Movers, ...]  # by role, with one mover a row
    reward: Values
    is_over: Bool[np.ndarray, " rows"]
    by_chance: Bool[np.ndarray, " rows"]  # the same action might have led elsewhere

    def take(self, rows: Any) -> "Positions":
        return jax.tree.map(lambda leaf: leaf[rows], self)


class Simulator(Protocol):
    """A batch of games in progress, and copies of them that are numbered as a tree's nodes."""

    spec: EnvSpec
    survey: Survey
    state_bytes: int  # of one copy, roughly

    def load(self, games: Int[np.ndarray, " rows"], roots: Nodes, capacity: int) -> Positions:
        """Drop all copies, make room for `capacity`, and copy these games to `roots`."""

    def step(
        self, parents: Nodes, actions: Any, children: Nodes, rng: np.random.Generator
    ) -> Positions:
        """Copy each parent to its child, and play the action there with fresh dice."""

    def rollout(self, nodes: Nodes, legal: Any, rng: np.random.Generator) -> Values:
        """Each seat's return from these nodes on, in one game of random moves."""


class Evaluator(Protocol):
    """Judges new nodes, and sets how much the search explores."""

    first_play_reduction: float  # how much worse than its node an untried move is assumed to be

    def __call__(
        self, nodes: Nodes, positions: Positions, expected: Values
    ) -> tuple[Priors, Values]:
        """Priors, and each seat's return from here on. `expected` is the parent's estimate."""

    def exploration(self, node_visits: Any) -> Any:
        """The factor of the exploration bonus that all moves of a node share."""

    def uncertainty(self, move_visits: Any) -> Any:
        """The factor that is a move's own, beside its prior."""


class Analysis(NamedTuple):
    action: Int[np.ndarray, " rows"]  # the best one found, or 0 in a finished game
    values: Values  # each seat's return from here on, after that action
    shares: Priors  # of the visits to moves without a proof, or all on a proven action
    is_proven: Bool[np.ndarray, " rows"]  # the values are exact
    simulations: Int[np.ndarray, " rows"]


def most_actions(spec: EnvSpec) -> int:
    return max(role.action.choices for role in spec.roles)


def seat_and_legal(movers: Sequence[Movers], xp: Any = np) -> tuple[Any, Any]:
    """The mover of each row and its mask, padded to the widest role's. `xp` may be jax.numpy."""
    if len(movers) == 1:
        return movers[0].seat, movers[0].legal
    width = max(each.legal.shape[1] for each in movers)
    masks = [
        xp.pad(each.legal, ((0, 0), (0, width - each.legal.shape[1])))
        & (each.seat != NOBODY)[:, None]
        for each in movers
    ]
    return xp.stack([each.seat for each in movers]).max(0), xp.stack(masks).any(0)
