"""The `nash` sampler of a run: a small payoff table among snapshots, and its maximin mixture."""

from typing import Any

import numpy as np

from sparring.agents.weights import Arrays, PolicySpec
from sparring.config.schema import RunConfig
from sparring.evaluation.arena import Arena
from sparring.evaluation.payoffs import Payoffs, fill
from sparring.league.nash import nash_mixture
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.players import from_league

TABLE = 12  # snapshots kept in the table, which bounds the games that a newcomer plays
_MOST_NEWCOMERS = 4  # of the run's own at a time, and as many included agents


class Equilibrium:
    def __init__(self, config: RunConfig, policy_spec: PolicySpec, arena: Arena) -> None:
        self._config, self._policy_spec, self._arena = config, policy_spec, arena
        self.ids: list[int] = []  # in the table's order
        self.payoffs = Payoffs.empty(0, arena.spec)
        self._considered: set[int] = set()  # snapshots that have had their turn

    def admit(self, matchmaker: Matchmaker, round: int) -> None:
        """Let some new snapshots play the table, which then drops those that it needs least."""
        self._drop_evicted(matchmaker)
        if not (newcomers := self._next_newcomers(matchmaker)):
            return
        self.payoffs = self.payoffs.among(range(len(self.ids)), len(newcomers))
        self.ids = self.ids + newcomers
        players = [from_league(matchmaker, self._policy_spec, each) for each in self.ids]
        seed = (self._config.seed, round, 3)
        fill(self.payoffs, self._arena, players, self._config.eval.games, seed)
        by_need = np.lexsort((np.array(self.ids), nash_mixture(self.payoffs.for_nash)))
        self._keep(sorted(by_need[-TABLE:].tolist()))

    def publish(self, matchmaker: Matchmaker) -> None:
        """Make the mixture every member's priorities, by which the sampler draws."""
        self._drop_evicted(matchmaker)
        if self.ids:
            roster = matchmaker.roster
            shares = dict(zip(self.ids, nash_mixture(self.payoffs.for_nash), strict=True))
            priorities = [shares.get(snapshot, 0.0) for snapshot in roster.ids]
            for member in range(roster.members):
                roster.set_priority(member, roster.ids, priorities)

    def state(self) -> tuple[Arrays, Any]:
        meta = {"ids": self.ids, "considered": sorted(self._considered)}
        return {"payoffs": self.payoffs.sums} if self.ids else {}, meta

    def restore(self, arrays: Arrays, meta: Any) -> None:
        self.ids, self._considered = meta["ids"], set(meta["considered"])
        if self.ids:
            self.payoffs = Payoffs.restore(arrays["payoffs"], self._arena.spec)

    def _next_newcomers(self, matchmaker: Matchmaker) -> list[int]:
        """Every included agent has its turn. Of the run's own, a few stand for all that wait."""
        waiting = [each for each in matchmaker.roster.ids if each not in self._considered]
        included = [each for each in waiting if matchmaker.source(each)]
        own = [] if self._config.league.frozen else sorted(set(waiting) - set(included))
        self._considered = set(matchmaker.roster.ids) - set(included[_MOST_NEWCOMERS:])
        count = min(len(own), max(self._config.population.size, 2), _MOST_NEWCOMERS)
        spread = [own[(place + 1) * len(own) // count - 1] for place in range(count)]
        return included[:_MOST_NEWCOMERS] + spread

    def _drop_evicted(self, matchmaker: Matchmaker) -> None:
        self._keep([at for at, snapshot in enumerate(self.ids) if snapshot in matchmaker.roster])

    def _keep(self, places: list[int]) -> None:
        self.ids, self.payoffs = [self.ids[at] for at in places], self.payoffs.among(places)
