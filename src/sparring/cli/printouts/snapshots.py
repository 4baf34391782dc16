"""A run's league, as a document and as a table."""

from typing import Any

import numpy as np

from sparring.core.text import amount, column_table, number
from sparring.league.roster import Roster
from sparring.training.monitoring.status import show_rating

_DETAILS = (
    "member",
    "round",
    "steps",
    "rating",
    "rating_unit",
    "fitness",
    "source",
    "share",
    "exploiter",
)


def describe_league(roster: Roster, champion: int | None) -> dict[str, Any]:
    """`win_rate` is the members' recent score against a snapshot, weighted by their games."""
    members = range(roster.members)
    games = np.array([roster.games(member) for member in members])
    wins = (games * [roster.stats(member).win_rate for member in members]).sum(0)
    snapshots = []
    for snapshot, played, won in zip(roster.ids, games.sum(0).tolist(), wins.tolist(), strict=True):
        meta = roster.meta(snapshot)
        results = {"games": played, "win_rate": won / played if played else None}
        snapshots.append({"id": snapshot, **{key: meta.get(key) for key in _DETAILS}, **results})
    return {"champion": champion, "snapshots": snapshots}


def league_lines(document: dict[str, Any]) -> list[str]:
    snapshots, champion = document["snapshots"], document["champion"]

    def any_has(key: str) -> bool:
        return any(each[key] is not None for each in snapshots)

    columns = {key: [number(each[key], "d") for each in snapshots] for key in ("id", "member")}
    columns["steps"] = [number(each["steps"], ",") for each in snapshots]
    if any_has("fitness") and not any_has("rating"):
        columns["return"] = [amount(each["fitness"]) for each in snapshots]
    else:
        columns["rating"] = [show_rating(each["rating"], each["rating_unit"]) for each in snapshots]
    notes = []
    if any_has("win_rate"):
        columns["games"] = [number(each["games"], ",") for each in snapshots]
        columns["win rate"] = [number(each["win_rate"], ".2f") for each in snapshots]
        notes.append(
            "Games and win rate are the learner's, in training against that snapshot. Recent "
            "games weigh more in the rate."
        )
    if any(each["rating_unit"] == "return" for each in snapshots):
        notes.append(
            "Some wins pay more, so ratings are net returns per game, and win rates count the "
            "stakes."
        )
    if any_has("rating_unit") and any(e["rating"] and not e["rating_unit"] for e in snapshots):
        notes.append("The older ratings were made by an earlier release, on another scale.")
    columns[""] = [_remark(each, champion) for each in snapshots]
    if champion is None:
        notes.append("The run is unfinished, so it has no champion yet.")
    elif any_has("rating"):
        notes.append("Ratings come from few games. The champion is chosen in a longer final.")
        notes.append("`sparring report` fits the ratings to more games, with intervals.")
    return column_table(columns, left=[len(columns) - 1]) + notes


def _remark(snapshot: dict[str, Any], champion: int | None) -> str:
    marks = ["champion"] if snapshot["id"] == champion else []
    marks += [f"{snapshot['exploiter']} exploiter"] if snapshot["exploiter"] else []
    marks += [f"{snapshot['share']:.0%} of the mixture"] if snapshot["share"] else []
    return ", ".join(marks + ([f"from {snapshot['source']}"] if snapshot["source"] else []))
