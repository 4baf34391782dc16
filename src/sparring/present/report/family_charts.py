"""Charts of lineage.jsonl: who copied whom, and the settings that they trained with."""

from collections.abc import Callable
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from sparring.evolve.lineage import Record, events_of
from sparring.present.report import canvas
from sparring.present.report.canvas import ACCENT, MEDIUM, SMALL
from sparring.present.report.markup import Html
from sparring.present.report.records import RunRecord
from sparring.store.damage import reading

_MOST_DRAWN_AS_LINES = 2000  # more are drawn as pixels, which keeps the file small
_BEND = 0.3  # of a stint, over which a line leaves its parent's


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


def setting_chart(family: list[Stint], name: str) -> Html:
    axes = canvas.over_steps(SMALL)
    _draw(axes, family, lambda record: record.settings[name])
    return canvas.image(axes, f"{name} over time")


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
