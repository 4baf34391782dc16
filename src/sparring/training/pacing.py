"""How often a run stops training to play evaluation games."""

import contextlib
from collections.abc import Iterator

from sparring.evaluation.arena import Arena
from sparring.runs.clock import Clock

_SHARE = 0.1  # without `eval.every`: the most evaluation steps for each step of training


class Pacer:
    def __init__(self, every: int | None, arena: Arena) -> None:
        self._every, self._arena = every, arena
        self.affordable_from = 0  # steps of training

    def is_due(self, clock: Clock) -> bool:
        if self._every:
            return clock.round % self._every == 0
        return clock.steps >= self.affordable_from

    @contextlib.contextmanager
    def charging(self, clock: Clock, cost_per_step: int = 1) -> Iterator[None]:
        """The games that are played inside put off the next evaluation, by what they cost."""
        before = self._arena.steps
        yield
        cost = cost_per_step * (self._arena.steps - before)
        self.affordable_from = clock.steps + int(cost / _SHARE)
