"""The chart of strength over time."""

from collections.abc import Sequence

import numpy as np

from sparring.report import plotting
from sparring.report.labels import player_labels
from sparring.report.markup import Html
from sparring.report.plotting import LARGE, MUTED, colour
from sparring.report.records import Curve, Line, RunRecord
from sparring.report.standings import Standings


def strength_chart(runs: Sequence[RunRecord], standings: Standings | None) -> Html:
    label, logs = _logged(runs)
    axes = plotting.step_axes(LARGE, standings.axis if standings else label)
    for index, logged in enumerate(logs):
        # Ratings made in training used other opponents, and perhaps greedy play.
        if not standings or not standings.spec.is_scored:
            axes.plot(
                *plotting.downsampled(logged), ":", color=colour(index), linewidth=1.1, alpha=0.7
            )
        if not standings:
            continue
        places = standings.of_run(index)
        steps = np.array([standings.participants[place].steps for place in places])
        merits = standings.merits[places]
        margins = np.array([standings.margin(place) for place in places])
        axes.fill_between(
            steps, merits - margins, merits + margins, color=colour(index), alpha=0.16, linewidth=0
        )
        axes.plot(steps, merits, "o-", color=colour(index), markersize=3.2)
        best = np.array([standings.participants[place].leads_run for place in places])
        axes.errorbar(steps[best], merits[best], margins[best], fmt="none", color=colour(index))
        axes.plot(steps[best], merits[best], "*", color=colour(index), ms=16, mec="w", zorder=3)
    if standings:
        labels = player_labels(runs, standings.participants)
        for order, place in enumerate(standings.of_run(None)):
            if np.isnan(standings.merits[place]):  # all its games were cut
                continue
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
    return plotting.image(axes, "Strength over time")


def _logged(runs: Sequence[RunRecord]) -> tuple[str, list[Curve]]:
    """An axis label, and each run's own estimates. Only those in the latest unit share the axis."""
    rated = [[line for line in run.metrics if line.get("rating") is not None] for run in runs]
    if not any(rated):
        return "return", [run.curve("fitness") for run in runs]

    def is_elo(line: Line) -> bool:
        return line.get("rating_unit") != "return"

    elo = all(is_elo(lines[-1]) for lines in rated if lines)
    label = "Elo points above random" if elo else "net return a game above random"
    return label, [
        [(line["steps"], line["rating"]) for line in lines if is_elo(line) == elo]
        for lines in rated
    ]
