"""What `check-env` found, as text."""

from collections.abc import Iterable

import numpy as np

from sparring.core.spaces import SEAT, ActionSpace, EnvSpec, ObservationField
from sparring.core.text import amount, counted, table, wrapped
from sparring.envs.checking.report import CheckReport

_MOST_LISTED = 8
_INFORMATION = {
    True: "perfect",
    False: "hidden; if all seats see all, set env.perfect_information=true",
}
_STAKES = {True: "may vary, so mean return ranks agents", False: "fixed, so score ranks agents"}


def report_lines(name: str, report: CheckReport, width: int) -> list[str]:
    spec = report.spec
    rows = [("game", f"{name} ({report.library})"), ("seats", _seats(report))]
    rows.append(("kind", spec.kind + (f", teams {_teams(spec)}" if spec.teams else "")))
    if spec.is_scored:
        rows.append(("information", _INFORMATION[spec.perfect_information]))
        rows.append(("stakes", _STAKES[spec.stakes_vary]))
    if len(spec.signals) > 1:
        rows.append(("rewards", ", ".join(spec.signals)))
    for role in spec.roles:
        rows.append(("role", f"{role.name}, seats {_listed(role.seats)}"))
        rows += [("  sees", _field(field)) for field in role.observation]
        rows.append(("  does", _action(role.action)))
    if report.lengths:
        games, length = counted(len(report.lengths), "game"), np.mean(report.lengths)
        returns = _listed([amount(mean) for mean in np.mean(report.returns, axis=0)])
        rows.append(("at random", f"{games} of {length:,.1f} steps, mean returns {returns}"))
    if report.steps_per_second:
        how = "one copy" if report.batch == 1 else f"a batch of {report.batch}"
        rows.append(("speed", f"{report.steps_per_second:,.0f} steps/s, {how}, with no network"))
    lines = [*table(rows, left=(0, 1)), ""]
    for finding in report.findings:
        label = "Stops training" if finding.stops_training else "Warning"
        lines += wrapped(f"{label}: {finding.text}", max(width, 40), indent="  ")
    return lines if report.findings else [*lines, "No problems were found."]


def _seats(report: CheckReport) -> str:
    spec = report.spec
    if spec.seats == 1:
        return "1"
    names = f" ({_listed(report.names)})" if report.names else ""
    return f"{spec.seats}{names}, moving {'at once' if spec.simultaneous else 'in turn'}"


def _teams(spec: EnvSpec) -> str:
    return " and ".join(str(list(team)) for team in spec.teams or ())


def _field(field: ObservationField) -> str:
    if field.name == SEAT:
        return "its seat, which the observation does not show"
    text = f"{field.name}: {field.dtype}{list(field.shape)}"
    if field.categories:
        return f"{text}, labels {field.start} to {field.start + field.categories - 1}"
    if field.is_grid:
        return f"{text}, a grid with channels {'first' if field.channels_first else 'last'}"
    return text


def _action(space: ActionSpace) -> str:
    parts = []
    if len(space.branches) == 1:
        names = f" ({_listed(space.names)})" if space.names else ""
        parts.append(f"one of {counted(space.choices, 'choice')}{names}")
    elif space.branches:
        parts.append(f"{len(space.branches)} branches of {_listed(space.branches)} choices")
    if space.bounds:
        spans = [f"{span[0]:g} to {span[1]:g}" if span else "unbounded" for span in space.bounds]
        parts.append(f"{counted(len(spans), 'number')} ({_listed(dict.fromkeys(spans))})")
    return " and ".join(parts)


def _listed(items: Iterable[object]) -> str:
    texts = list(map(str, items))
    return ", ".join(texts[:_MOST_LISTED] + ["..."] * (len(texts) > _MOST_LISTED))
