"""Charts of lineage.jsonl: who copied whom, and the settings that they trained with."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import LogLocator, MaxNLocator

from sparring.evolve.lineage import Record, events_of
from sparring.report import plotting
from sparring.report.markup import Html
from sparring.report.plotting import ACCENT, MEDIUM, SMALL
from sparring.report.records import RunRecord
from sparring.store.damage import reading

_MOST_VECTOR_LINES = 2000  # more are drawn as pixels, which keeps the file small
_BEND = 0.3  # the fraction of a segment over which its line moves away from its parent's
_SCALES: dict[str, tuple[Callable, Callable]] = {  # from a value to its height, and back
    "log": (np.log10, lambda height: 10**height),
    "log1m": (lambda value: np.log10(1 - value), lambda height: 1 - 10**height),
}


class Segment(NamedTuple):
    """One member's training between two evolution steps."""

    record: Record
    before: Record  # its parent's segment
    end: int  # steps
    leads_to_best: bool


def segments(run: RunRecord) -> list[Segment]:
    with reading(run.folder.lineage):
        events = events_of(Record(**line) for line in run.lineage)
        if len({frozenset(line["settings"]) for line in run.lineage}) > 1:
            raise ValueError("The lines name different settings.")
    found, end = [], int(run.latest("steps"))
    ancestor, saved_at = run.best_details["member"], run.best_details["steps"]
    for index in reversed(range(len(events))):
        event, earlier = events[index], events[max(index - 1, 0)]
        start = next(iter(event.values())).steps
        is_before_best = start < saved_at or index == 0
        for member, record in event.items():
            before = earlier.get(record.parent, record)
            found.append(
                Segment(record, before, max(end, start), is_before_best and member == ancestor)
            )
        if is_before_best and ancestor in event:
            ancestor = event[ancestor].parent
        end = start
    return found


def lineage_chart(lineage: list[Segment]) -> Html:
    axes = plotting.step_axes(MEDIUM, "member")
    _draw(axes, lineage, lambda record: record.member)
    axes.yaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.grid(False)
    axes.invert_yaxis()
    return plotting.image(axes, "The family tree")


def best_settings(lineage: list[Segment]) -> dict[str, float]:
    """The settings that the run's best agent was last trained with."""
    return next((each.record.settings for each in lineage if each.leads_to_best), {})


def setting_chart(lineage: list[Segment], name: str, scale: str) -> Html:
    """One setting over time, on the `scale` that it was searched on."""
    axes = plotting.step_axes(SMALL)
    to_axis, from_axis = _SCALES.get(scale.lower(), (np.positive, np.positive))
    _draw(axes, lineage, lambda record: to_axis(record.settings[name]))
    if scale.lower() in _SCALES:
        low, high = axes.get_ylim()
        ticks = _round_logs(low, high)
        axes.set_yticks(ticks, [f"{from_axis(each):.9g}" for each in ticks])
        axes.set_ylim(low, high)
        if scale.lower() == "log1m":
            axes.invert_yaxis()
    else:
        axes.yaxis.set_major_formatter("{x:.6g}")
    return plotting.image(axes, f"{name} over time")


def _round_logs(low: float, high: float) -> np.ndarray:
    """The logarithms of a few round numbers, between two logarithms."""
    locators = (
        *(LogLocator(subs=subs, numticks=99) for subs in ((1,), (1, 3), (1, 2, 5))),
        MaxNLocator(4, min_n_ticks=3),
    )
    for locator in locators:
        values = np.array(locator.tick_values(10**low, 10**high))
        values = values[(values >= 10**low) & (values <= 10**high)]
        if len(values) >= 3:
            break
    return np.log10(values[:: len(values) // 6 + 1])


def _draw(axes: Axes, lineage: list[Segment], height: Callable[[Record], float]) -> None:
    for is_best, colour, width in ((False, "#aab3c2", 0.9), (True, ACCENT, 2.0)):
        lines = [
            [
                (record.steps, height(before)),
                (record.steps + _BEND * (end - record.steps), height(record)),
                (end, height(record)),
            ]
            for record, before, end, leads_to_best in lineage
            if leads_to_best == is_best
        ]
        drawn = LineCollection(lines, colors=colour, linewidths=width, capstyle="round")
        drawn.set_rasterized(len(lines) > _MOST_VECTOR_LINES)
        axes.add_collection(drawn)
    axes.autoscale()
