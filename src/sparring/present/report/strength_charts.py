"""The chart of strength over time."""

from collections.abc import Sequence

import numpy as np

from sparring.present.report import canvas
from sparring.present.report.canvas import LARGE, MUTED, colour
from sparring.present.report.labels import player_labels
from sparring.present.report.markup import Html
from sparring.present.report.records import RunRecord
from sparring.present.report.standings import Standings


def strength_chart(runs: Sequence[RunRecord], standings: Standings | None) -> Html:
    is_rated = any(run.curve("rating") for run in runs)
    measure = standings.measure if standings else "rating" if is_rated else "return"
    key = "rating" if measure == "rating" else None if is_rated else "fitness"
    axes = canvas.over_steps(LARGE, "Elo points above random" if key == "rating" else "return")
    for index, run in enumerate(runs):
        logged = run.curve(key) if key else []
        axes.plot(*canvas.thinned(logged), ":", color=colour(index), linewidth=1.1, alpha=0.7)
        if not standings:
            continue
        places = standings.of_run(index)
        steps = np.array([standings.field[place].steps for place in places])
        merits = standings.merits[places]
        margins = np.array([standings.margin(place) for place in places])
        axes.fill_between(
            steps, merits - margins, merits + margins, color=colour(index), alpha=0.16, linewidth=0
        )
        axes.plot(steps, merits, "o-", color=colour(index), markersize=3.2)
        best = np.array([standings.field[place].leads_run for place in places])
        axes.errorbar(steps[best], merits[best], margins[best], fmt="none", color=colour(index))
        axes.plot(steps[best], merits[best], "*", color=colour(index), ms=16, mec="w", zorder=3)
    if standings:
        labels = player_labels(runs, standings.field)
        for order, place in enumerate(standings.of_run(None)):
            axes.axhline(standings.merits[place], color=MUTED, linewidth=0.8, dashes=(4, 3))
            axes.annotate(
                labels[place],
                (0.99 - 0.3 * (order % 3), standings.merits[place]),  # apart, should two be level
                (0, 3),
                xycoords=axes.get_yaxis_transform(),
                textcoords="offset points",
                horizontalalignment="right",
                color=MUTED,
            )
    return canvas.image(axes, f"The {measure} over time")
