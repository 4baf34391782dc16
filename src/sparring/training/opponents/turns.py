"""Who trains next, and against whom.

The main agent trains against opponents drawn from its league. Partners and exploiters take turns
with it in the engine. A partner plays only itself, and an exploiter only the league.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparring.agents.weights import Arrays, nest, unnest
from sparring.rollout.seating import CURRENT
from sparring.training.device.engine import Engine, pack_opponents
from sparring.training.opponents.exploiters import Exploiters
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.schedule import Phase, TurnSchedule

# A fixed opponent leaves nothing to hedge against, so the entropy falls almost to nothing.
RESPONDING = {"final_entropy_share": 0.02, "average_pull": 0.0}


class Turn(NamedTuple):
    """One round of a learner's training. Progress is through that learner's own budget."""

    phase: Phase
    updates: int
    progress: float
    progress_per_update: float

    def hyper(self, main: Arrays) -> Arrays:
        """The learner's settings, from those of the main agent."""
        own = {"progress": self.progress} | (RESPONDING if self.phase.exploits else {})
        return main | {name: np.full_like(main[name], own[name]) for name in own.keys() & main}


class Turns:
    """Shared by the seeds in one engine. The lists have an entry a seed, in the engine's order."""

    def __init__(
        self,
        matchmakers: list[Matchmaker],
        exploiters: list[Exploiters],
        schedule: TurnSchedule | None,
        suspended: Arrays,
    ) -> None:
        self._matchmakers, self._exploiters, self.schedule = matchmakers, exploiters, schedule
        # In another's turn: the main agent's `learners` and `policies`, and an exploiter's `start`.
        self.suspended = suspended

    @property
    def trainee(self) -> int | None:
        """Which partner or exploiter is in the engine; None for the main agent."""
        return self.schedule.in_engine if self.schedule else None

    @property
    def phase(self) -> Phase:
        """That of the next round."""
        return self.schedule.current if self.schedule else Phase(0.0, 1.0)

    @property
    def offered(self) -> np.ndarray:
        """By member, the slots from which new games take their opponents."""
        offered = np.concatenate([each.offered for each in self._matchmakers])
        return np.full_like(offered, CURRENT) if self._has_partner else offered

    def main_policies(self, in_engine: Arrays) -> Arrays:
        return in_engine if self.trainee is None else unnest(self.suspended, "policies")

    def prepare(self, engine: Engine, keys: np.ndarray) -> None:
        """Put the next round's learners in the engine."""
        restarting = [each.restarting.copy() for each in self._exploiters]
        if self.phase.trainee != self.trainee:
            self._switch(engine, keys)
            restarting = list(map(np.ones_like, restarting))
        elif (members := np.concatenate(restarting)).any():
            learners = {name: each.copy() for name, each in _learners_in(engine).items()}
            for name, start in unnest(self.suspended, "start").items():
                learners[name][members] = start[members]
            _load_learners(engine, learners)
        for exploiters, own in zip(self._exploiters, restarting, strict=True):
            exploiters.restart(own)

    def start_games(self, engine: Engine, keys: np.ndarray, learners: Arrays) -> None:
        """Abandon every game, and go on with these learners, or with fresh ones if none."""
        for matchmaker in self._matchmakers:
            matchmaker.clear_slots()
        engine.start(keys=keys, offered=self.offered, given={})
        if learners:
            _load_learners(engine, learners)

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
        for matchmaker, exploiters in zip(self._matchmakers, self._exploiters, strict=True):
            if self.phase.exploits:
                matchmaker.draw(round, functools.partial(exploiters.probabilities, self.phase))
            elif not self._has_partner:
                matchmaker.draw(round)
            ids, positions = np.unique(matchmaker.occupants, return_inverse=True)
            slots.append(len(weights) + positions.reshape(matchmaker.occupants.shape))
            weights += map(matchmaker.weights, ids.tolist())
            bots += map(bot_number, map(matchmaker.source, ids.tolist()))
        plays_itself = not self.phase.exploits
        return pack_opponents(self.offered, np.concatenate(slots), weights, bots, plays_itself)

    def advance(self, steps: int, progress: float, per_update: float) -> None:
        """Count a round of so many steps, which brought the run to `progress`."""
        if self.schedule:
            self.schedule.partner_steps += 0 if self.trainee is None else steps
            self.schedule.advance(progress, per_update)

    @property
    def _has_partner(self) -> bool:
        return bool(self.schedule and self.schedule.trains_partners and self.trainee is not None)

    def _switch(self, engine: Engine, keys: np.ndarray) -> None:
        assert self.schedule
        if self.trainee is None:
            self.suspended = nest({"learners": _learners_in(engine), "policies": engine.policies()})
        self.schedule.in_engine, main = self.phase.trainee, unnest(self.suspended, "learners")
        if self.trainee is None:
            self.start_games(engine, keys, main)
            self.suspended = {}
            return
        self.start_games(engine, keys, _forgetting_average(main) if self.schedule.copies else {})
        if self.phase.exploits:
            self.suspended |= nest({"start": _learners_in(engine)})


def _learners_in(engine: Engine) -> Arrays:
    return unnest(engine.state(), "learners")


def _load_learners(engine: Engine, learners: Arrays) -> None:
    # None of the engine's own may stay: a version 1 checkpoint has other names.
    rest = {name: each for name, each in engine.state().items() if not name.startswith("learners/")}
    engine.load(state=rest | nest({"learners": learners}))


def _forgetting_average(learners: Arrays) -> Arrays:
    """A running average of weights starts again, or it would hide what a copy learns."""
    counts = (name for name in learners if name.endswith("/average/updates"))
    return learners | {name: np.zeros_like(learners[name]) for name in counts}
