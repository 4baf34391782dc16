"""The outcomes of a move that chance follows, which a simulator can sample but not list."""

from typing import Any

import numpy as np

from sparring.agents.records import NOBODY
from sparring.search.contract import Positions

_WIDENING = 0.75  # a move with n visits has been sampled about n to this power times


class Outcomes:
    """Progressive widening. Samples that look alike share a node, and so a subtree."""

    def __init__(self) -> None:
        self.samples: list[int] = []  # nodes, each as often as it came up
        self._nodes: dict[int, int] = {}

    def add(self, positions: Positions, row: int, node: int) -> int:
        """Record the sample in `row`. Returns `node`, or the earlier node of that outcome."""
        parts: list[Any] = [positions.reward, positions.is_over]
        for seat, obs, legal in positions.movers:
            parts += [] if seat[row] == NOBODY else [seat, legal, *obs.values()]
        look = hash(b"".join(part[row].tobytes() for part in parts))
        self.samples.append(self._nodes.setdefault(look, node))
        return self.samples[-1]

    def draw(self, visits: float, is_proven: Any, rng: np.random.Generator) -> int | None:
        """The node to go on from, or None if the move should be sampled again."""
        if len(self.samples) < visits**_WIDENING or all(is_proven[n] for n in self._nodes.values()):
            return None
        return self.samples[int(rng.random() * len(self.samples))]
