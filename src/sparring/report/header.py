"""The top of the page: the verdict, and each run in a line."""

from collections.abc import Sequence

from sparring.core.text import counted, duration
from sparring.report.labels import shortened
from sparring.report.markup import Html, tag
from sparring.report.plotting import colour
from sparring.report.records import RunRecord
from sparring.report.standings import Standings
from sparring.report.verdict import Verdict


def page_header(runs: Sequence[RunRecord], standings: Standings | None, verdict: Verdict) -> Html:
    return tag(
        "header",
        tag("p", f"Sparring report · {runs[0].game}", class_="subtitle"),
        tag("h1", verdict.headline),
        tag("p", " ".join(verdict.findings), class_="findings"),
        (tag("p", warning, class_="warning") for warning in verdict.warnings),
        tag("ul", (_run(index, run) for index, run in enumerate(runs)), class_="runs"),
        [tag("p", _method(standings), class_="method")] if standings else [],
    )


def legend(runs: Sequence[RunRecord]) -> Html:
    """Which colour is which run. One run needs none."""
    labels = shortened([run.label for run in runs])
    keys = (
        tag("li", label, title=run.label, class_="key", style=f"--run: {colour(index)}")
        for index, (run, label) in enumerate(zip(runs, labels, strict=True))
    )
    return tag("ul", keys, class_="legend") if len(runs) > 1 else Html()


def _run(index: int, run: RunRecord) -> Html:
    facts = [
        counted(int(run.latest("steps")), "step"),
        duration(run.latest("seconds")),
        counted(len(run.roster), "snapshot"),
        f"{run.settings.get('learner.kind')}, sampler {run.settings.get('league.sampler')}",
    ]
    return tag(
        "li",
        tag("b", run.label),
        tag("span", " · ".join(facts)),
        class_="key",
        style=f"--run: {colour(index)}",
    )


def _method(standings: Standings) -> str:
    games, rules = standings.payoffs.total(standings.payoffs.games), standings.rules
    moves = "greedy" if rules.greedy else "sampled"
    after = f" after {counted(rules.opening_moves, 'random move')}" if rules.opening_moves else ""
    return (
        f"From {counted(games, 'game')} of {len(standings.participants)} players, with {moves} "
        f"play{after}. Each ± is a 95% interval."
    )
