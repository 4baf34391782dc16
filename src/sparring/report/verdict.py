"""The report's conclusion in words. Nothing is called better unless its interval says so."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparring.core.text import amount, counted, number
from sparring.evaluation.outcome import Z95, cut_notice
from sparring.report.records import RunRecord
from sparring.report.standings import RANDOM_PLACE, Standings

_LATE = 0.75  # of a run's steps: a gain after this means that it is still improving
_SELECTION_FACTOR = 1.5  # widens a margin where the best of many snapshots is picked
_LOPSIDED = 0.98


class Verdict(NamedTuple):
    headline: str
    findings: list[str]
    warnings: list[str]


def make_verdict(runs: Sequence[RunRecord], standings: Standings | None) -> Verdict:
    unfinished = [
        f"{run.label} is unfinished, and is shown as of its last checkpoint."
        for run in runs
        if run.champion is None
    ]
    if standings is None:
        return Verdict("No games could be played, so this shows only the logs.", [], unfinished)
    best = standings.leaders[0]
    names = [runs[standings.participants[place].run or 0].label for place in standings.leaders]
    headline = f"{names[0]} {_against_random(standings, best)}."
    findings = [_strength(standings, best), *_progress(standings, best), *_anchors(standings, best)]
    if len(runs) > 1:
        findings = [_lead(standings, names), headline, *findings, *_cross_play(standings)]
        lead, margin = standings.gap(*standings.leaders[:2])
        headline = (
            f"{names[0]} is the strongest of {len(runs)} runs."
            if lead > margin
            else f"None of these {len(runs)} runs is clearly the strongest."
        )
    return Verdict(headline, findings, [*_warnings(runs, standings), *unfinished])


def _against_random(standings: Standings, best: int) -> str:
    lead, margin = standings.over_random(best)
    if np.isnan(lead):
        return "cannot be compared with random, as those games were cut short"
    if lead > margin:
        return "plays clearly better than random"
    return "plays worse than random" if lead < -margin else "is not clearly better than random"


def _strength(standings: Standings, best: int) -> str:
    who = "Its champion" if standings.participants[best].part == "champion" else "Its best member"
    merit = _estimate(standings, standings.merits[best], standings.margin(best))
    if not standings.spec.is_scored:
        return f"{who} returns {merit}, and random {amount(standings.merits[RANDOM_PLACE])}."
    lead, margin = standings.over_random(best)
    if not standings.by_rating:
        return (
            f"Stakes vary in this game, so ratings are net returns a game. {who} is rated {merit}, "
            f"and nets {_estimate(standings, lead, margin)} against random."
        )
    par = standings.par
    score = f"{number(lead + par, '.2f')} ± {margin:.2f}"
    return f"{who} is rated {merit}, and scores {score} against random, where {par:.2f} is par."


def _progress(standings: Standings, best: int) -> Iterator[str]:
    own = standings.of_run(standings.participants[best].run)
    steps = {at: standings.participants[at].steps or 0 for at in own}
    last = best if steps[best] == steps[own[-1]] else own[-1]
    earlier = [at for at in own if steps[at] < steps[last]]
    if not earlier:
        return
    then = min(earlier, key=lambda at: abs(steps[at] / steps[last] - _LATE))
    gain, margin = standings.gap(last, then)
    since = f"since step {steps[then]:,}"
    if gain > margin:
        yield f"It gained {_estimate(standings, gain, margin)} {since}, so more training may help."
    elif gain < -margin:
        yield f"It has weakened by {_estimate(standings, -gain, margin)} {since}."
    else:
        yield f"It shows no clear gain {since} ({_estimate(standings, gain, margin)})."


def _anchors(standings: Standings, best: int) -> Iterator[str]:
    for place in standings.of_run(None)[1:]:
        name, mean = standings.participants[place].name, standings.table.means[best, place]
        margin = Z95 * standings.table.errors[best, place]
        if standings.spec.seats > 1 and np.isnan(mean):
            yield f"Every game with {name} was cut short."
        elif standings.by_rating:
            yield f"It scores {mean:.2f} ± {margin:.2f} against {name}."
        elif standings.spec.is_scored:
            yield f"It nets {_estimate(standings, mean, margin)} against {name}."
        elif standings.spec.seats > 1:
            yield f"With {name} as its partner it returns {_estimate(standings, mean, margin)}."
        else:
            merit = _estimate(standings, standings.merits[place], standings.margin(place))
            yield f"{name} returns {merit}."


def _lead(standings: Standings, names: list[str]) -> str:
    lead = _estimate(standings, *standings.gap(*standings.leaders[:2]))
    return f"{names[0]} leads {names[1]} by {lead} in {standings.measure}."


def _cross_play(standings: Standings) -> Iterator[str]:
    if not standings.spec.is_scored and standings.spec.seats > 1:
        table = standings.table.means[np.ix_(standings.leaders, standings.leaders)]
        strangers = table[~np.eye(len(table), dtype=bool)]
        yield (
            f"On average the runs return {amount(table.diagonal().mean())} with themselves, and "
            f"{amount(strangers.mean())} with each other."
        )


def _warnings(runs: Sequence[RunRecord], standings: Standings) -> Iterator[str]:
    participants, payoffs = standings.participants, standings.payoffs
    if cut := payoffs.total(payoffs.cut):
        yield cut_notice(cut, standings.rules.max_steps)
    if standings.circles:
        a, b, c = (participants[place].label for place in standings.circles[0])
        yield (
            f"Strength goes in circles: {a} beats {b}, {b} beats {c}, and {c} beats {a} "
            f"({counted(len(standings.circles), 'circle')} in all). One rating cannot rank such "
            f"players; read the table and the Nash mixture{_sampler_advice(runs)}."
        )
    for best in standings.leaders:
        top = max(standings.of_run(participants[best].run), key=lambda at: standings.merits[at])
        lead, margin = standings.gap(top, best)
        if lead > _SELECTION_FACTOR * margin:
            yield (
                f"{participants[top].name} is ahead of {participants[best].name} by "
                f"{_estimate(standings, lead, margin)}. Check that with `sparring eval`."
            )
    if standings.by_rating and (standings.table.means[1:, RANDOM_PLACE] >= _LOPSIDED).all():
        yield (
            "Every player almost always beats random, so the true ratings may be higher than "
            "shown. The gaps between them are not affected."
        )


def _sampler_advice(runs: Sequence[RunRecord]) -> str:
    """Suggests a sampler that copes with circles, unless a run already uses the best, `nash`."""
    used = {run.settings.get("league.sampler") for run in runs}
    if "nash" in used:
        return ""
    return ", and try league.sampler=" + ("nash" if "pfsp" in used else "pfsp or nash")


def _estimate(standings: Standings, value: float, margin: float) -> str:
    return f"{standings.show(value)} ± {standings.show(margin)}"
