"""An evaluation as a table."""

from collections.abc import Callable
from typing import Any

from sparring.core.text import (
    amount,
    column_table,
    counted,
    interval,
    score,
    table,
)
from sparring.evaluation.outcome import cut_notice

NET_RETURN_MEANING = "Some wins pay more, so agents are ranked by net return; equal agents get 0"

_KEYS = {
    "score": ("score", "ci95"),
    "net_return": ("net_return", "net_return_ci95"),
    "return": ("mean_return", "return_ci95"),
}


def score_meaning(par: float) -> str:
    return f"A win scores 1, a loss 0, and a draw is shared; equal agents score {par:.3g}"


def result_lines(document: dict[str, Any]) -> list[str]:
    """The first column of figures is the one that agents are ranked by."""
    matches, scored = document["matches"], document["kind"] != "cooperative"
    seats = range(len(matches[0]["by_seat"]))
    key, ends = _KEYS[document["ranked_by"]]
    show: Callable[[float | None], str] = score if key == "score" else amount
    columns = {"agent": [match["agent"] for match in matches]}
    if len(seats) > 1:
        columns["against" if scored else "with"] = [match["others"] for match in matches]
    names = range(len(columns))
    columns[key.replace("_", " ")] = [show(match[key]) for match in matches]
    columns["95% interval"] = [interval(match[ends], show) for match in matches]
    for seat in seats if len(seats) > 1 else ():
        columns[f"seat {seat}"] = [show(match["by_seat"][seat][key]) for match in matches]
    if key == "score":
        columns["mean return"] = [amount(match["mean_return"]) for match in matches]
    elif scored:
        columns["score"] = [score(match["score"]) for match in matches]
    notes = []
    if any(match["distinct"] < match["games"] for match in matches):
        columns["distinct"] = [f"{match['distinct']:,}" for match in matches]
        notes.append(
            "Some games were identical, so intervals count only the distinct ones. For more "
            "variety, add --opening 2."
        )
    if cut := sum(match["cut"] for match in matches):
        columns["cut"] = [f"{match['cut']:,}" for match in matches]
        notes.append(cut_notice(cut, document["max_steps"]))
    games = matches[0]["games"] + matches[0]["cut"]
    title = f"{document['env']}, {counted(games, 'game')} a match"
    if key == "score":
        title += f". {score_meaning(document['par'])}"
    elif scored:
        title += f". {NET_RETURN_MEANING}"
    lines = [f"{title}.", *column_table(columns, left=names), *notes]
    if "cross_play" in document:
        lines += ["", *_cross_play_lines(document["agents"], document["cross_play"])]
    return lines


def _cross_play_lines(agents: list[str], result: dict[str, Any]) -> list[str]:
    rows: list[list[object]] = [["", "", *range(1, len(agents) + 1)]]
    for index, name in enumerate(agents):
        cells = zip(result["returns"][index], result["returns_ci95"][index], strict=True)
        shown = (f"{amount(mean)} +-{amount(high - mean)}" for mean, (_, high) in cells)
        rows.append([index + 1, name, *shown])
    means = [
        [
            f"{kind.replace('_', '-')} mean",
            amount(result[f"{kind}_mean"]),
            f"({interval(result[f'{kind}_ci95'], amount)})",
        ]
        for kind in ("self_play", "cross_play")
    ]
    return [
        "Cross-play: the row takes the first seat, and the column the others. "
        f"{counted(result['games'], 'game')} a cell, 95% intervals.",
        *table(rows, left=(1,)),
        *table(means, left=(0, 2)),
    ]
