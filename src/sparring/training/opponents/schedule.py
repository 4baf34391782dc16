"""How a run's budget is divided between the main agent and its partners or exploiters."""

import itertools
import math
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel

from sparring.config.exploiters import ExploitersConfig
from sparring.config.partners import MOST_CYCLES, PartnersConfig

_SLACK = 1e-6  # so that rounding errors do not settle a tie


class Phase(NamedTuple):
    """A part of the budget. At its end, a partner joins the pool as it then is."""

    start: float
    end: float
    trainee: int | None = None  # the number of a partner or an exploiter; None: the main agent
    stage: float | None = None  # a partner's
    exploits: Literal["main", "league"] | None = None  # whom an exploiter plays


class TurnSchedule(BaseModel):
    """Phases are in shares of the budget, so that they serve steps and minutes alike."""

    settings: PartnersConfig | ExploitersConfig
    cycle: float  # the length of one
    phases: list[Phase] = []
    position: int = 0
    in_engine: int | None = None  # the trainee whose state is on the devices
    partner_steps: int = 0  # or the exploiters'

    @classmethod
    def plan(cls, settings: PartnersConfig | ExploitersConfig) -> Self:
        schedule = cls(settings=settings, cycle=1 / settings.cycles)
        schedule._add_cycles(0.0, settings.cycles)
        return schedule

    @property
    def trains_partners(self) -> bool:
        return isinstance(self.settings, PartnersConfig)

    @property
    def copies(self) -> bool:
        """Whether a trainee starts from the main agent, and not afresh."""
        return isinstance(self.settings, ExploitersConfig) and self.settings.start == "main"

    @property
    def current(self) -> Phase:
        return self.phases[self.position]

    @property
    def is_at_last(self) -> bool:
        return self.position == len(self.phases) - 1

    def updates_left(self, progress: float, per_update: float) -> float:
        """In this phase, to the nearest update. The last phase ends with the budget."""
        if self.is_at_last:
            return math.inf
        if not per_update:  # the pace of a time budget is not known yet
            return 1
        return max(math.floor((self.current.end - progress) / per_update + 0.5 - _SLACK), 1)

    def advance(self, progress: float, per_update: float) -> None:
        """Move on to the phase in which the next update lies."""
        reach = progress + (0.5 + 2 * _SLACK) * per_update
        while not self.is_at_last and reach > self.current.end:
            self.position += 1

    def own_progress(self, progress: float, per_update: float) -> tuple[float, float]:
        """Both as shares of the current learner's phases, over which its learning rate falls."""
        own = [each for each in self.phases if each.trainee == self.current.trainee]
        length = sum(each.end - each.start for each in own)
        spent = sum(min(max(progress, each.start), each.end) - each.start for each in own)
        return spent / length, per_update / length

    def extend(self, before: float, after: float) -> None:
        """Follow a budget that grew, so that the run's progress fell from `before` to `after`.

        A run of several cycles adds as many as fit. Otherwise the main agent gets it all.
        """
        if not before:
            return
        share, spent = after / before, before == 1  # the old plan's share of the new budget
        self.cycle *= share
        self.phases = [
            each._replace(start=each.start * share, end=each.end * share) for each in self.phases
        ]
        fitting = math.floor((1 - share) / self.cycle + _SLACK)
        if self.settings.cycles > 1 and fitting:
            self.position = len(self.phases) if spent and self.is_at_last else self.position
            self._add_cycles(share, min(fitting, MOST_CYCLES))
        else:
            self.phases[-1] = self.phases[-1]._replace(end=1.0)

    def _add_cycles(self, start: float, cycles: int) -> None:
        settings, cycle = self.settings, (1 - start) / cycles
        turn = cycle * settings.share / settings.count
        trainee = len({each.trainee for each in self.phases} - {None})

        def add(end: float, *details: Any) -> None:
            self.phases.append(Phase(self.phases[-1].end if self.phases else 0.0, end, *details))

        for opens in (start + index * cycle for index in range(cycles)):
            if isinstance(settings, ExploitersConfig):
                # They come in mid-cycle, so the main agent has something to exploit, and can reply.
                add(first := opens + cycle * (1 - settings.share) / 2)
                for place, whom in enumerate(
                    ["main"] * settings.main + ["league"] * settings.league
                ):
                    add(first + (place + 1) * turn, trainee + place, None, whom)
            else:
                for place, stage in itertools.product(range(settings.count), settings.stages):
                    add(opens + (place + stage) * turn, trainee + place, stage)
            trainee += settings.count
            add(opens + cycle)
