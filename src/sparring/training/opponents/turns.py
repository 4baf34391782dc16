"""Who trains next, and against whom.

The main agent trains against opponents drawn from its league. Where a run trains its own
partners, they take turns with it in the engine, and play only themselves.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparring.agents.weights import Arrays, nest, unnest
from sparring.rollout.seating import CURRENT
from sparring.training.device.engine import Engine, pack_opponents
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.partner_schedule import PartnerSchedule, Phase


class Turn(NamedTuple):
    """One round of a learner's training. Progress is through that learner's own budget."""

    phase: Phase
    updates: int
    progress: float
    progress_per_update: float


class Turns:
    """Shared by the seeds in one engine. Each has a matchmaker, in the engine's order."""

    def __init__(
        self, matchmakers: list[Matchmaker], schedule: PartnerSchedule | None, suspended: Arrays
    ) -> None:
        self._matchmakers, self.schedule = matchmakers, schedule
        self.suspended = suspended  # the main agent's learners and policies, while a partner trains

    @property
    def partner(self) -> int | None:
        """Which partner is in the engine; None for the main agent."""
        return self.schedule.in_engine if self.schedule else None

    @property
    def phase(self) -> Phase:
        """That of the next round."""
        return self.schedule.current if self.schedule else Phase(0.0, 1.0)

    @property
    def is_switch_due(self) -> bool:
        return self.phase.partner != self.partner

    @property
    def offered(self) -> np.ndarray:
        """By member, the slots from which new games take their opponents."""
        offered = np.concatenate([each.offered for each in self._matchmakers])
        return offered if self.partner is None else np.full_like(offered, CURRENT)

    def main_policies(self, in_engine: Arrays) -> Arrays:
        return in_engine if self.partner is None else unnest(self.suspended, "policies")

    def switch(self, engine: Engine, keys: np.ndarray) -> None:
        """Put the next phase's learner in the engine, with new games."""
        assert self.schedule
        if self.partner is None:
            learners = unnest(engine.state(), "learners")
            self.suspended = nest({"learners": learners, "policies": engine.policies()})
        self.schedule.in_engine = self.phase.partner
        for matchmaker in self._matchmakers:
            matchmaker.clear_slots()
        engine.start(keys=keys, offered=self.offered, given={})
        if self.partner is None:
            # None of the fresh learners' arrays may stay: a version 1 checkpoint has other names.
            state = engine.state()
            rest = {name: state[name] for name in state if not name.startswith("learners/")}
            engine.load(state=rest | nest({"learners": unnest(self.suspended, "learners")}))
            self.suspended = {}

    def plan(self, updates: int, progress: float, per_update: float) -> Turn:
        """Up to `updates` updates, but none beyond the end of the phase."""
        if self.schedule:
            updates = int(min(updates, self.schedule.updates_left(progress, per_update)))
            progress, per_update = self.schedule.own_progress(progress, per_update)
        return Turn(self.phase, updates, progress, per_update)

    def draw_opponents(self, round: int, bot_number: Callable[[str | None], int]) -> Arrays:
        """Each snapshot that anyone plays is read and sent once."""
        weights: list[Arrays] = []
        bots: list[int] = []
        slots = []
        for matchmaker in self._matchmakers:
            if self.partner is None:
                matchmaker.draw(round)
            ids, positions = np.unique(matchmaker.occupants, return_inverse=True)
            slots.append(len(weights) + positions.reshape(matchmaker.occupants.shape))
            weights += map(matchmaker.weights, ids.tolist())
            bots += map(bot_number, map(matchmaker.source, ids.tolist()))
        return pack_opponents(self.offered, np.concatenate(slots), weights, bots)

    def advance(self, steps: int, progress: float, per_update: float) -> None:
        """Count a round of so many steps, which brought the run to `progress`."""
        if self.schedule:
            self.schedule.partner_steps += 0 if self.partner is None else steps
            self.schedule.advance(progress, per_update)
