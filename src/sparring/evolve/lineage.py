"""Who copied whom, and so which settings a member's weights were trained with."""

import math
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import field_validator

from sparring.core.errors import UsageError
from sparring.core.settings import Settings
from sparring.evolve.schedule import Point, Schedule


class Record(Settings):
    """One line of lineage.jsonl: one member at one event."""

    round: int
    steps: int
    member: int
    parent: int  # whose training state, from just before the event, the member continues from
    reason: Literal["start", "kept", "evolved", "diverged"]
    fitness: float | None  # the member's own, before the event
    settings: dict[str, float]  # after the event

    @field_validator("fitness", mode="before")
    @classmethod
    def _null_if_missing(cls, fitness: Any) -> Any:
        return fitness if fitness is not None and math.isfinite(float(fitness)) else None


def schedule_of(
    records: Iterable[Record], member: int, until_steps: int, total_steps: int
) -> Schedule:
    """The settings that trained the weights which `member` held at `until_steps`.

    `records` are in the order written. An event at exactly `until_steps` came after those weights,
    and does not count.
    """
    earlier = (r for r in records if r.steps < until_steps or r.reason == "start")
    settings_from: dict[int, dict[str, float]] = {}
    ancestor = member
    for event in reversed(events_of(earlier)):
        if record := event.get(ancestor):
            # Of two events with no training between them, only the later one's settings were used.
            settings_from.setdefault(record.steps, record.settings)
            ancestor = record.parent
    if not settings_from:
        raise UsageError(f"The lineage has no record of member {member} before step {until_steps}.")
    if total_steps < max(1, *settings_from):
        raise UsageError(f"The lineage does not fit in a run of {total_steps} steps.")

    points: list[Point] = []
    for steps, settings in sorted(settings_from.items()):
        if not points or settings != points[-1].settings:
            points.append(Point(progress=steps / total_steps, settings=settings))
    return Schedule(points=tuple(points))


def events_of(records: Iterable[Record]) -> list[dict[int, Record]]:
    """Group the copies made at once. A round may hold two events, each naming a member once."""
    events: list[dict[int, Record]] = []
    steps = None
    for record in records:
        if record.steps != steps or record.member in events[-1]:
            events.append({})
            steps = record.steps
        events[-1][record.member] = record
    return events
