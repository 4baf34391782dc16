"""The end of a run: who enters the final, and how its winner joins the league."""

import math

from sparring.agents.weights import Arrays, select
from sparring.evaluation.final import choose_champion
from sparring.evaluation.ladder import ANCHORS, Strength
from sparring.evaluation.pairings import pairings
from sparring.training.budget import Clock
from sparring.training.run import Run

_MEMBERS = 3
_GAMES = 4  # times `eval.games`, for each pairing


def select_best(run: Run, policies: Arrays, clock: Clock) -> None:
    """The fittest members meet the best-rated snapshot, if that was rated above them."""
    if run.evaluator.measured_round != clock.round:
        run.measure(policies, clock, is_last=True)
    roster, strengths, ladder = run.matchmaker.roster, run.evaluator.strengths, run.evaluator.ladder
    members = sorted(strengths, key=lambda member: -strengths[member].standing)[:_MEMBERS]
    if strengths[members[0]].fitness is None:  # no game ended, and none would in a final
        members = members[:1]
    weights = [select(policies, member) for member in members]
    finalists = [strengths[member] for member in members]
    veteran = _veteran(run, finalists[0])
    if veteran is not None:
        weights.append(run.matchmaker.weights(veteran))
        finalists.append(Strength.of(roster.meta(veteran)))
    partners = run.panel()
    winner = choose_champion(
        run.arena,
        [ladder.player(each) for each in weights],
        len(members),
        -(-_GAMES // max(len(partners), 1)) * run.config.eval.games,
        (run.config.seed, clock.round, 2),
        partners,
    )
    seed = (run.config.seed, clock.round, 4)
    run.evaluator.champion = finalists[winner] = ladder.rate(
        weights[winner], finalists[winner], seed
    )
    run.note_cuts()

    def enter(place: int) -> int:
        details = run.details(members[place], clock) | finalists[place].details
        return run.matchmaker.add(weights[place], pinned=place == winner, **details)

    if run.champion is not None:
        roster.unpin(run.champion)
    # So that a small league cannot evict the champion, a veteran is pinned first, and a member
    # goes in last.
    if veteran is not None and winner == len(members):
        run.champion = veteran
        roster.pin(veteran)
    for place in range(len(members)):
        if place != winner and run.plays_its_past:
            enter(place)
    if winner < len(members):
        run.champion = enter(winner)


def games_in_final(run: Run) -> int:
    """An upper bound, from which time is set aside."""
    size, games = run.population.size, run.config.eval.games
    finalists = min(size, _MEMBERS) + 1
    if partners := len(run.partners.panel):
        return games * (partners * size + max(partners, _GAMES) * finalists)
    spec = run.arena.spec
    pairs = len(pairings(finalists, len(spec.sides) == 2))
    return games * (3 * size + 2 * ANCHORS * spec.is_scored + _GAMES * pairs)


def _veteran(run: Run, fittest: Strength) -> int | None:
    """The best-rated snapshot, if it was rated above the fittest member."""
    roster = run.matchmaker.roster

    def merit(snapshot: int) -> float:
        strength = Strength.of(roster.meta(snapshot))
        if strength.rating is None or strength.rating_unit == fittest.rating_unit:
            return strength.merit
        # Rated on another scale, before the run was resumed. A champion may defend its title.
        return math.inf if snapshot == run.champion else -math.inf

    best = max(roster.ids, key=merit, default=None)
    return best if best is not None and merit(best) > fittest.merit else None
