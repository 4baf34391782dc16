"""A tournament's ranking and its payoffs, as HTML tables."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import EngFormatter

from sparring.core.text import amount, number
from sparring.report.markup import Html, table, tag
from sparring.report.participants import Participant
from sparring.report.plotting import colour
from sparring.report.standings import Standings

_STEPS = EngFormatter(sep="")


def ranking_table(standings: Standings, labels: Sequence[str]) -> Html:
    header = ["player", "steps", standings.measure, "95%"]
    rows = []
    for place in (-standings.merits).argsort(kind="stable"):
        each = standings.participants[place]
        badge = [tag("span", each.part, class_=f"badge {each.part}")] * (each.part != "snapshot")
        row: list[str] = [
            _player(each, labels[place], " ", *badge),
            "" if each.steps is None else _steps(each.steps),
            standings.show(standings.merits[place]),
            f"± {standings.show(standings.margin(place))}",
        ]
        if standings.mixture is not None:
            share = f"{standings.mixture[place]:.0%}"
            bar = tag("span", share, class_="share", style=f"--share: {share}")
            row.append(bar if standings.mixture[place] else "")
        rows.append(row)
    if standings.spec.is_scored:
        header.append("Nash")
    return table(header, rows, class_="ranking shares" if standings.spec.is_scored else "ranking")


def payoff_table(standings: Standings, labels: Sequence[str]) -> Html:
    """Every cell has its number, and a tooltip with both players' whole names."""
    field, means = standings.participants, standings.table.means
    shades = _shades(standings)
    link = "against" if standings.spec.is_scored else "with"

    def cell(row: int, column: int) -> Html:
        mean, shade = means[row, column], shades[row, column]
        text = number(mean, "z.2f") if standings.by_rating else amount(mean)
        colour_name = "above" if shade > 0 else "below"
        return tag(
            "td",
            text,
            title=f"{field[row].name} {link} {field[column].name}: {text}",
            style=f"background: rgb(var(--{colour_name}) / {0.6 * abs(shade):.2f})",
        )

    names = [_player(each, labels[at], " ★" * each.leads_run) for at, each in enumerate(field)]
    head = tag("tr", tag("td"), (tag("th", name, scope="col") for name in names))
    rows = (
        tag("tr", tag("th", name, scope="row"), (cell(row, at) for at in range(len(field))))
        for row, name in enumerate(names)
    )
    grid = tag("table", tag("thead", head), tag("tbody", rows), class_="payoffs")
    return tag("div", grid, class_="scrolls", tabindex=0)


def _shades(standings: Standings) -> np.ndarray:
    """Each cell's shade, from -1 to 1."""
    means, par = standings.table.means, standings.par
    if not standings.spec.is_scored:
        leads = means - np.nanmin(means)
    elif standings.by_rating:
        return np.nan_to_num((means - par) / np.where(means > par, 1 - par, par))
    else:
        leads = means - par
    return np.nan_to_num(leads / (np.nanmax(np.abs(leads)) or 1))


def _player(player: Participant, *text: str) -> Html:
    if player.run is None:
        return tag("span", text, title=player.name)
    return tag("span", text, title=player.name, class_="key", style=f"--run: {colour(player.run)}")


def _steps(steps: int) -> Html:
    return tag("span", _STEPS(float(f"{steps:.3g}")), title=f"{steps:,}")
