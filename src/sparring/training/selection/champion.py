"""The end of a run: who enters the final, and how its winner joins the league."""

import math
from typing import Any

from sparring.agents.weights import Arrays, select
from sparring.config.schema import RunConfig
from sparring.evaluation.arena import Arena
from sparring.evaluation.final import choose_champion
from sparring.evaluation.ladder import ANCHORS, Strength
from sparring.evaluation.pairings import pairings
from sparring.runs.clock import Clock
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.nash_table import NashTable
from sparring.training.opponents.partners import Partners
from sparring.training.selection.evaluator import Evaluator
from sparring.training.selection.mixture import MixtureFinal

_MEMBERS = 3
_GAMES = 4  # times `eval.games`, for each pairing


class Final:
    def __init__(
        self,
        config: RunConfig,
        arena: Arena,
        matchmaker: Matchmaker,
        partners: Partners,
        evaluator: Evaluator,
        nash_table: NashTable,
    ) -> None:
        self._config, self._arena, self._matchmaker = config, arena, matchmaker
        self._partners, self._evaluator = partners, evaluator
        self._mixture = MixtureFinal(config, arena, matchmaker, evaluator.ladder, nash_table)

    def most_games(self, clock: Clock) -> int:
        """An upper bound, for which a time budget sets time aside."""
        size, games = self._config.population.size, self._config.eval.games
        finalists = min(size, _MEMBERS) + 1
        if partners := len(self._partners.panel_ids):
            return games * (partners * size + max(partners, _GAMES) * finalists)
        spec = self._arena.spec
        pairs = len(pairings(finalists, len(spec.sides) == 2))
        games *= 3 * size + 2 * ANCHORS * spec.is_scored + _GAMES * pairs
        return games + self._mixture.most_games(clock)

    @property
    def champion_details(self) -> dict[str, Any]:
        assert self._matchmaker.champion is not None
        details = self._matchmaker.roster.meta(self._matchmaker.champion)
        return details | (self._evaluator.champion.details if self._evaluator.champion else {})

    def play(self, policies: Arrays, clock: Clock) -> None:
        self._choose_snapshot(policies, clock)
        if self._arena.spec.is_scored:
            self._choose_mixture(clock)

    def _choose_mixture(self, clock: Clock) -> None:
        """Give the snapshots their shares. The mixture's distillation may become champion."""
        matchmaker, evaluator, roster = self._matchmaker, self._evaluator, self._matchmaker.roster
        shares, student = self._mixture.play(clock)
        for snapshot in roster.ids:
            if snapshot in shares or "share" in roster.meta(snapshot):
                roster.update_meta(snapshot, share=shares.get(snapshot))
        if student:
            assert matchmaker.champion is not None and evaluator.champion
            seed = (self._config.seed, clock.round, 9)
            evaluator.champion = evaluator.ladder.rate(student, evaluator.champion, seed)
            details = evaluator.champion.details | {"round": clock.round, "steps": clock.steps}
            details |= {"member": roster.meta(matchmaker.champion)["member"], "distilled": True}
            roster.unpin(matchmaker.champion)
            matchmaker.champion = matchmaker.add(student, pinned=True, keep=shares, **details)

    def _choose_snapshot(self, policies: Arrays, clock: Clock) -> None:
        """The fittest members play the best-rated snapshot, if that was rated above them."""
        matchmaker, evaluator, seed = self._matchmaker, self._evaluator, self._config.seed
        roster, strengths, ladder = matchmaker.roster, evaluator.strengths, evaluator.ladder
        members = sorted(strengths, key=lambda member: -strengths[member].sort_key)[:_MEMBERS]
        if strengths[members[0]].fitness is None:  # no game ended, and none would in a final
            members = members[:1]
        weights = [select(policies, member) for member in members]
        finalists = [strengths[member] for member in members]
        snapshot = self._better_snapshot(finalists[0])
        if snapshot is not None:
            weights.append(matchmaker.weights(snapshot))
            finalists.append(Strength.of(roster.meta(snapshot)))
        partners = self._partners.panel()
        winner = choose_champion(
            self._arena,
            [ladder.player(each) for each in weights],
            len(members),
            -(-_GAMES // max(len(partners), 1)) * self._config.eval.games,
            (seed, clock.round, 2),
            partners,
        )
        rated = ladder.rate(weights[winner], finalists[winner], (seed, clock.round, 4))
        evaluator.champion = finalists[winner] = rated
        evaluator.warn_of_cut_games()

        def add(place: int) -> int:
            details = evaluator.details(members[place], clock) | finalists[place].details
            return matchmaker.add(weights[place], pinned=place == winner, **details)

        if matchmaker.champion is not None:
            roster.unpin(matchmaker.champion)
        # So that a small league cannot evict the champion, a winning snapshot is pinned first, and
        # a winning member is added last.
        if snapshot is not None and winner == len(members):
            matchmaker.champion = snapshot
            roster.pin(snapshot)
        for place in range(len(members)):
            if place != winner and matchmaker.plays_own_snapshots:
                add(place)
        if winner < len(members):
            matchmaker.champion = add(winner)

    def _better_snapshot(self, fittest: Strength) -> int | None:
        """The best-rated snapshot, if it was rated above the fittest member."""
        roster = self._matchmaker.roster

        def merit(snapshot: int) -> float:
            strength = Strength.of(roster.meta(snapshot))
            if strength.rating is None or strength.rating_unit == fittest.rating_unit:
                return strength.merit
            # Rated on another scale, before the run was resumed. Only the old champion enters.
            return math.inf if snapshot == self._matchmaker.champion else -math.inf

        best = max(roster.ids, key=merit, default=None)
        return best if best is not None and merit(best) > fittest.merit else None
