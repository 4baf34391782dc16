"""Charts of lineage.jsonl: who copied whom, and the settings that they trained with."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import LogLocator, MaxNLocator

from sparring.evolve.lineage import Record, events_of
from sparring.report import canvas
from sparring.report.canvas import ACCENT, MEDIUM, SMALL
from sparring.report.markup import Html
from sparring.report.records import RunRecord
from sparring.store.damage import reading

_MOST_DRAWN_AS_LINES = 2000  # more are drawn as pixels, which keeps the file small
_BEND = 0.3  # of a stint, over which a line leaves its parent's
_SCALES: dict[str, tuple[Callable, Callable]] = {  # from a value to its height, and back
    "log": (np.log10, lambda height: 10**height),
    "log1m": (lambda value: np.log10(1 - value), lambda height: 1 - 10**height),
}


class Stint(NamedTuple):
    """One member's training between two events."""

    record: Record
    before: Record  # its parent's stint
    end: int  # steps
    leads_to_best: bool


def stints(run: RunRecord) -> list[Stint]:
    with reading(run.folder.lineage):
        events = events_of(Record(**line) for line in run.lineage)
        if len({frozenset(line["settings"]) for line in run.lineage}) > 1:
            raise ValueError("The lines name different settings.")
    found, end = [], int(run.latest("steps"))
    ancestor, born = run.best_details["member"], run.best_details["steps"]
    for index in reversed(range(len(events))):
        event, earlier = events[index], events[max(index - 1, 0)]
        start = next(iter(event.values())).steps
        counts = start < born or index == 0
        for member, record in event.items():
            before = earlier.get(record.parent, record)
            found.append(Stint(record, before, max(end, start), counts and member == ancestor))
        if counts and ancestor in event:
            ancestor = event[ancestor].parent
        end = start
    return found


def family_chart(family: list[Stint]) -> Html:
    axes = canvas.over_steps(MEDIUM, "member")
    _draw(axes, family, lambda record: record.member)
    axes.yaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.grid(False)
    axes.invert_yaxis()
    return canvas.image(axes, "The family tree")


def best_settings(family: list[Stint]) -> dict[str, float]:
    """Those that the run's best agent was last trained with."""
    return next((each.record.settings for each in family if each.leads_to_best), {})


def setting_chart(family: list[Stint], name: str, scale: str) -> Html:
    """On the `scale` of its search."""
    axes = canvas.over_steps(SMALL)
    warp, unwarp = _SCALES.get(scale.lower(), (np.positive, np.positive))
    _draw(axes, family, lambda record: warp(record.settings[name]))
    if scale.lower() in _SCALES:
        low, high = axes.get_ylim()
        ticks = _round_logs(low, high)
        axes.set_yticks(ticks, [f"{unwarp(each):.9g}" for each in ticks])
        axes.set_ylim(low, high)
        if scale.lower() == "log1m":
            axes.invert_yaxis()
    else:
        axes.yaxis.set_major_formatter("{x:.6g}")
    return canvas.image(axes, f"{name} over time")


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


def _draw(axes: Axes, family: list[Stint], height: Callable[[Record], float]) -> None:
    for is_best, ink, width in ((False, "#aab3c2", 0.9), (True, ACCENT, 2.0)):
        lines = [
            [
                (record.steps, height(before)),
                (record.steps + _BEND * (end - record.steps), height(record)),
                (end, height(record)),
            ]
            for record, before, end, leads_to_best in family
            if leads_to_best == is_best
        ]
        drawn = LineCollection(lines, colors=ink, linewidths=width, capstyle="round")
        drawn.set_rasterized(len(lines) > _MOST_DRAWN_AS_LINES)
        axes.add_collection(drawn)
    axes.autoscale()
