"""The settings that runs really trained with, as text."""

import json
from collections.abc import Sequence

from sparring.report.labels import shortened
from sparring.report.lineage_charts import best_settings, segments
from sparring.report.markup import Html, table, tag
from sparring.report.records import RunRecord


def config_tables(runs: Sequence[RunRecord]) -> tuple[str, Html]:
    """A title, and the keys in which the runs differ above a folded table of them all."""
    used = list(map(used_settings, runs))
    keys = dict.fromkeys(key for each in used for key in each if key != "format_version")
    rows = [[key, *(each.get(key, "") for each in used)] for key in keys]
    header = ["key", *shortened([run.label for run in runs])]
    differing = [row for row in rows if len(set(row[1:])) > 1]
    whole = tag("details", tag("summary", "Every setting"), table(header, rows, class_="config"))
    content = tag("div", [table(header, differing, class_="config")] * bool(differing), whole)
    return "What differs" if differing else "config.yaml", content


def used_settings(run: RunRecord) -> dict[str, str]:
    """config.yaml, with a note in place of each value that a search or a schedule replaced."""
    texts = {key: _text(value) for key, value in run.settings.items()}
    best = best_settings(segments(run))
    for key in run.settings:
        name = key.removeprefix("learner.")
        if f"population.search.{name}.low" in run.settings:
            found = f": {run.best_title} has {setting_text(best[name])}" if name in best else ""
            texts[key] = f"searched{found}"
    for point in run.settings.get("schedule") or ():
        texts |= {f"learner.{name}": "set by the schedule" for name in point["settings"]}
    return texts


def setting_text(value: float) -> str:
    """Three significant digits. Near 1 they are those of 1 - value, as in 0.99873."""
    return f"{1 - float(f'{1 - value:.3g}'):.10g}" if 0.9 < value < 1 else f"{value:.3g}"


def _text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)
