"""How far a run has come, and how far it is to go."""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, Field

Unit = Literal["steps", "seconds"]
_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def in_units(steps: int | None, minutes: float | None) -> tuple[Unit, int | float]:
    return ("steps", steps) if steps is not None else ("seconds", 60 * (minutes or 0))


class Clock(BaseModel):
    """Counts are Python integers, which cannot overflow."""

    unit: Unit
    budget: int | float = Field(gt=0, lt=10**30)
    round: int = Field(default=0, ge=0, lt=10**30)
    steps: int = Field(default=0, ge=0, lt=10**30)
    seconds: _Seconds = 0.0
    compile_seconds: _Seconds = 0.0

    @property
    def progress(self) -> float:
        """The share of the budget that is spent, which every schedule follows."""
        return min(getattr(self, self.unit) / self.budget, 1.0)

    def close(self) -> None:
        """Set the budget to what was spent, since a run ends a little short of a time budget."""
        self.budget = getattr(self, self.unit)

    def extend(self, unit: Unit, amount: int | float) -> None:
        """Add to the budget. Schedules then stretch over the new total, as if it had been the plan.

        What was left of a budget in the other unit is converted at the pace so far.
        """
        spent = getattr(self, unit)
        if unit == self.unit:
            planned = max(self.budget, spent)
        else:
            planned = math.ceil(spent / self.progress) if self.progress else 0
        self.unit, self.budget = unit, planned + amount

    def updates_left(self, steps_each: int, seconds_each: float | None, reserve: float) -> int:
        """Whole updates: at least a step budget, and at most a time budget less `reserve`."""
        if self.unit == "steps":
            return max(-(-(int(self.budget) - self.steps) // steps_each), 0)
        if seconds_each is None:  # one update, to learn the pace
            return int(self.steps == 0 or self.seconds < self.budget)
        return max(int((self.budget - reserve - self.seconds) / seconds_each), 0)

    def progress_per_update(self, steps_each: int, seconds_each: float | None) -> float:
        return (steps_each if self.unit == "steps" else seconds_each or 0) / self.budget

    @property
    def steps_per_second(self) -> float:
        return self.steps / self.seconds

    @property
    def seconds_left(self) -> float:
        left = max(self.budget - getattr(self, self.unit), 0)
        return left / self.steps_per_second if self.unit == "steps" else left
