"""Charts of metrics.jsonl: opponents, whatever the learner logs, and speed."""

import collections
import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from sparring.report import plotting
from sparring.report.markup import Html
from sparring.report.plotting import BLUES, MEDIUM, SMALL
from sparring.report.records import Curve, RunRecord, dotted

_CELLS = 80  # along each side of the opponents' chart
_SHOWN_ELSEWHERE = {
    *("round", "steps", "member", "seconds", "steps_per_second", "games"),
    *("rating", "fitness", "settings", "opponents", "partner"),
    *("rating_unit", "rating_margin", "cut", "return_so_far"),
}


def curves(runs: Sequence[RunRecord]) -> dict[str, dict[int, Curve]]:
    """Every other number in the logs, by its name and then by run; the losses first."""
    found: dict[str, dict[int, Curve]] = collections.defaultdict(dict)
    for index, run in enumerate(runs):
        for line in run.main_metrics:
            numbers = dotted({key: line[key] for key in line.keys() - _SHOWN_ELSEWHERE})
            for name, value in numbers.items():
                if isinstance(value, int | float):
                    found[name].setdefault(index, []).append((line["steps"], value))
    names = sorted(found, key=lambda name: ("loss" not in name, name))
    return {name.removeprefix("roles."): found[name] for name in names}


def curve_chart(name: str, by_run: dict[int, Curve]) -> Html:
    axes = plotting.step_axes(SMALL)
    for index, curve in by_run.items():
        plotting.plot(axes, *plotting.downsampled(curve), index, linewidth=1.3)
    return plotting.image(axes, f"{name} over time")


def speed_chart(runs: Sequence[RunRecord]) -> Html:
    axes = plotting.step_axes(MEDIUM, "steps a second")
    for index, run in enumerate(runs):
        steps, seconds = plotting.downsampled(run.curve("seconds"))
        spent = np.diff(seconds, prepend=0)
        speed = np.diff(steps, prepend=0) / np.where(spent > 0, spent, np.nan)
        plotting.plot(axes, steps, speed, index)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    return plotting.image(axes, "Speed over time")


def opponent_results(run: RunRecord) -> np.ndarray:
    """A row of (steps, snapshot, games, score or return) for each opponent of each line."""
    rows = [
        (line["steps"], int(snapshot), result["games"], result.get("mean_return", result["score"]))
        for line in run.main_metrics
        for snapshot, result in line["opponents"].items()
    ]
    return np.array(rows, float).reshape(-1, 4)


def opponents_chart(results: np.ndarray) -> Html:
    steps, snapshots, games, _ = results.T
    ends = np.unique(steps)
    ends = ends[np.linspace(0, len(ends) - 1, min(len(ends), _CELLS)).round().astype(int)]
    height = -(-(int(snapshots.max()) + 1) // _CELLS)
    # A round's games were played before the steps that its line gives.
    edges = (np.append(0, ends) + 0.5, np.arange(0, snapshots.max() + height + 1, height) - 0.5)
    counts = np.histogram2d(steps, snapshots, edges, weights=games)[0].T
    shares = np.ma.masked_equal(counts / np.maximum(counts.sum(0), 1), 0)
    axes = plotting.step_axes(MEDIUM, "snapshot")
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    mesh = axes.pcolormesh(*edges, shares, cmap=BLUES, norm=PowerNorm(0.6, 0), rasterized=True)
    bar = axes.figure.colorbar(mesh, aspect=24, pad=0.02, format=PercentFormatter(1, decimals=0))
    bar.ax.spines[:].set_visible(False)
    return plotting.image(axes, "Each snapshot's share of the games against the league, over time")


def results_chart(results: np.ndarray, run: int, measure: str) -> Html:
    rounds = itertools.groupby(results.tolist(), key=lambda row: row[0])
    curve = []
    for steps, rows in rounds:
        _, _, games, scores = np.array(list(rows)).T
        curve.append((steps, np.average(scores, weights=games)))
    axes = plotting.step_axes(MEDIUM, measure)
    plotting.plot(axes, *plotting.downsampled(curve), run)
    if measure == "score":
        axes.set_ylim(0, 1)
    return plotting.image(axes, f"The learner's {measure} in the league, over time")
