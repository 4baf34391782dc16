"""The page: one file, with its style, script and charts inside."""

import base64
import hashlib
import importlib.resources
from collections.abc import Iterable, Iterator, Sequence

from sparring.core.text import counted
from sparring.report import lineage_charts, log_charts, plotting
from sparring.report.exploiters import exploiters_table
from sparring.report.header import legend, page_header
from sparring.report.labels import player_labels, shortened
from sparring.report.markup import Html, tag
from sparring.report.records import RunRecord
from sparring.report.sample_game import Frame, SampleGame
from sparring.report.settings import config_tables, setting_text
from sparring.report.standings import Standings
from sparring.report.strength_charts import strength_chart
from sparring.report.tables import payoff_table, ranking_table
from sparring.report.tournament import Tournament
from sparring.report.verdict import Verdict
from sparring.report.worst_case import WorstCase

_MOST_CURVES = 48
_MOST_IN_HALF = 9  # players, for the payoff table to fit beside the chart
_CONTENT_SECURITY_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def page(runs: Sequence[RunRecord], tournament: Tournament | None, verdict: Verdict) -> str:
    standings, sample, worst_cases = tournament or (None, None, ())
    files = importlib.resources.files(__package__)
    style, script = (Html((files / name).read_text("utf-8")) for name in ("page.css", "page.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{_CONTENT_SECURITY_POLICY}; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("title", f"{', '.join(run.label for run in runs)}: Sparring report"),
        tag("style", style),
    )
    with plotting.styled():
        sections = [
            _section("Strength", _strength(runs, standings)),
            _section("Worst case", (_worst_case(each, runs) for each in worst_cases)),
            _section("Opponents in training", _opponents(runs, standings)),
            _section("Family tree and settings", _lineages(runs)),
            _section("Losses and other metrics", _losses(runs), legend(runs)),
            _section("Speed and play", [_speed(runs), *([_sample_game(sample)] if sample else [])]),
            _section("Config", [_card(*config_tables(runs), size="whole")]),
        ]
    main = tag("main", page_header(runs, standings, verdict), sections)
    body = tag("body", main, tag("script", script))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _section(title: str, cards: Iterable[Html], run_legend: str = "") -> Html:
    cards = list(cards)
    grid = tag("div", cards, class_="cards")
    return tag("section", tag("h2", title), run_legend, grid) if cards else Html()


def _card(title: str, content: Html, caption: str = "", size: str = "half") -> Html:
    note = [tag("figcaption", caption)] if caption else []
    return tag("figure", tag("h3", title), content, note, class_=size)


def _titled(title: str, run: RunRecord, runs: Sequence[RunRecord]) -> str:
    labels = [each.label for each in runs]
    label = shortened(labels)[labels.index(run.label)]
    return f"{label}: {title}" if len(runs) > 1 else title


def _strength(runs: Sequence[RunRecord], standings: Standings | None) -> Iterator[Html]:
    logged = "Dotted: the estimate made during training."
    chart = tag("div", strength_chart(runs, standings), legend(runs))
    if not standings:
        yield _card("Over time", chart, logged)
        return
    if standings.spec.is_scored:
        logged = ""
    elif standings.spec.seats > 1:
        logged = "Each plays with copies of itself. Dotted: with its partners in training."
    star = "★ is a run's champion, or its latest agent if it is unfinished."
    yield _card(
        f"{standings.measure.capitalize()} over time",
        chart,
        f"Measured for this report, with its 95% interval. {star} {logged}".strip(),
    )
    spec, games = standings.spec, f"{counted(standings.games, 'game')} or more"
    labels = player_labels(runs, standings.participants)
    is_wide = spec.seats > 1 and len(labels) > _MOST_IN_HALF
    nash = "The Nash mixture is the blend of these players that is hardest to beat."
    ranking = _card(
        "Ranking",
        ranking_table(standings, labels),
        nash if spec.is_scored else "",
        "half" if is_wide or spec.seats == 1 else "whole",
    )
    if spec.seats == 1:
        yield ranking
        return
    if spec.is_scored:
        result = "score" if standings.by_rating else "net return"
        among = "against" if len(spec.sides) == 2 else "among copies of"
        title = "Who beats whom"
        caption = f"The row's {result} {among} the column, over {games}. Blue is better than even."
    else:
        title = "Cross-play"
        caption = f"The row's mean return with the column in the other seats, over {games}."
    caption += " Scroll sideways for any columns that do not fit." * is_wide
    payoffs = _card(title, payoff_table(standings, labels), caption, "whole" if is_wide else "half")
    yield from (ranking, payoffs) if is_wide else (payoffs, ranking)


def _opponents(runs: Sequence[RunRecord], standings: Standings | None) -> Iterator[Html]:
    alone = []
    for index, run in enumerate(runs):
        if exploited := exploiters_table(run):
            caption = (
                "The exploiters that joined the league, where the main agent trains against them. "
                "A win rate near 0.5 means that one found no real weakness."
            )
            yield _card(_titled("Who exploited whom", run, runs), exploited, caption, "whole")
        if not len(results := log_charts.opponent_results(run)):
            alone.append(run.label)
            continue
        names = [f"Snapshot {each} is {name}." for each, name in run.included.items()]
        caption = " ".join(["Each snapshot's share of the games against the league.", *names[:8]])
        yield _card(_titled("Snapshots", run, runs), log_charts.opponents_chart(results), caption)
        first = next(each for line in run.main_metrics for each in line["opponents"].values())
        measure = "return" if "mean_return" in first else "score"
        if measure == "return" or run.curve("rating"):  # a cooperative game's scores mean nothing
            chart = log_charts.results_chart(results, index, measure)
            yield _card(_titled("Results", run, runs), chart, f"Its mean {measure} in those games.")
    if alone and (not standings or standings.spec.seats > 1):
        text = f"{', '.join(alone)} finished no game against a snapshot, only against itself."
        yield _card("Self-play", tag("p", text), size="whole")


def _lineages(runs: Sequence[RunRecord]) -> Iterator[Html]:
    for run in runs:
        if not (lineage := lineage_charts.segments(run)):
            continue
        caption = "A branch is a member that copied another. Orange leads to the run's best."
        tree = lineage_charts.lineage_chart(lineage)
        yield _card(_titled("Members", run, runs), tree, caption, "half first")
        best = lineage_charts.best_settings(lineage)
        for name in lineage[0].record.settings:
            scale = str(run.settings.get(f"population.search.{name}.scale"))
            chart = lineage_charts.setting_chart(lineage, name, scale)
            caption = f"{run.best_title.capitalize()}: {setting_text(best[name])}" if best else ""
            yield _card(_titled(name, run, runs), chart, caption, "quarter")


def _losses(runs: Sequence[RunRecord]) -> Iterator[Html]:
    curves = log_charts.curves(runs)
    for name in list(curves)[:_MOST_CURVES]:
        yield _card(name, log_charts.curve_chart(name, curves[name]), size="quarter")
    if rest := list(curves)[_MOST_CURVES:]:
        yield _card("Also in metrics.jsonl", tag("p", ", ".join(rest)), size="whole")


def _speed(runs: Sequence[RunRecord]) -> Html:
    caption = "Evaluation and checkpoints are included, and compilation is not."
    return _card("Speed", tag("div", log_charts.speed_chart(runs), legend(runs)), caption)


def _worst_case(found: WorstCase, runs: Sequence[RunRecord]) -> Html:
    if not found.frames:
        return _card(_titled("The response", found.run, runs), tag("p", found.text))
    title = _titled("A game that the response wins", found.run, runs)
    return _card(
        title,
        _replay(found.frames, f"-{[run.label for run in runs].index(found.run.label)}"),
        found.text,
    )


def _sample_game(sample: SampleGame) -> Html:
    caption = f"Played by {sample.agent.name}, as seen from seat 0."
    return _card("One game", _replay(sample.frames), caption)


def _replay(steps: Sequence[Frame], suffix: str = "") -> Html:
    """The `suffix` keeps its ids apart from those of other replays."""
    frames = [
        tag("div", tag("pre", frame.picture), tag("p", frame.caption), class_="frame")
        for frame in steps
    ]
    slider = {"max": len(frames) - 1, "value": 0, "autocomplete": "off", "aria_label": "step"}
    controls = [
        tag("button", "Back", id=f"back{suffix}"),
        tag("input", type="range", id=f"step{suffix}", **slider),
        tag("button", "Next", id=f"next{suffix}"),
    ]
    return tag("div", tag("div", frames, class_="frames"), tag("nav", controls), class_="replay")
