"""The `nash` sampler of a run: a small payoff table among snapshots, and its maximin mixture."""

from typing import Any

import numpy as np

from sparring.agents.weights import Arrays, PolicySpec
from sparring.config.schema import RunConfig
from sparring.evaluation.arena import Arena
from sparring.evaluation.payoffs import Payoffs, fill
from sparring.league.nash import nash_mixture
from sparring.runs.clock import Clock
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.players import from_league
from sparring.training.pacing import Pacer

TABLE = 12  # snapshots kept in the table, which bounds the games that a newcomer plays
_MOST_NEWCOMERS = 4  # of the run's own at a time, and as many included agents


class NashTable:
    def __init__(
        self, config: RunConfig, policy_spec: PolicySpec, arena: Arena, matchmaker: Matchmaker
    ) -> None:
        self._config, self._policy_spec, self._arena = config, policy_spec, arena
        self._matchmaker, self._pacer = matchmaker, Pacer(config.eval.every, arena)
        self.ids: list[int] = []  # in the table's order
        self.payoffs = Payoffs.empty(0, arena.spec)
        self._considered: set[int] = set()  # snapshots that are no longer waiting to enter

    def update(self, clock: Clock, *, now: bool = False) -> None:
        """Call it after a round's snapshots, and before the next opponents are drawn."""
        if self._config.league.sampler != "nash" or not self._config.league.offered:
            return
        if now or self._pacer.is_due(clock):
            with self._pacer.charging(clock):
                self.admit(clock.round)
        self.publish()

    def admit(self, round: int) -> None:
        """Let some new snapshots play the table, which then drops those that it needs least."""
        self._drop_evicted()
        if not (newcomers := self._next_newcomers()):
            return
        self.payoffs = self.payoffs.among(range(len(self.ids)), len(newcomers))
        self.ids = self.ids + newcomers
        players = [from_league(self._matchmaker, self._policy_spec, each) for each in self.ids]
        seed = (self._config.seed, round, 3)
        fill(self.payoffs, self._arena, players, self._config.eval.games, seed)
        by_need = np.lexsort((np.array(self.ids), nash_mixture(self.payoffs.for_nash)))
        self._keep(sorted(by_need[-TABLE:].tolist()))

    def publish(self) -> None:
        """Make the mixture every member's priorities, by which the sampler draws."""
        self._drop_evicted()
        if self.ids:
            roster = self._matchmaker.roster
            shares = dict(zip(self.ids, nash_mixture(self.payoffs.for_nash), strict=True))
            priorities = [shares.get(snapshot, 0.0) for snapshot in roster.ids]
            for member in range(roster.members):
                roster.set_priority(member, roster.ids, priorities)

    def last_mixture(self, round: int) -> dict[int, float]:
        """Shares by snapshot, once the newest have played. Included agents only oppose."""
        if not self.ids:
            return {}
        self.admit(round)
        own = [at for at, each in enumerate(self.ids) if not self._matchmaker.source(each)]
        shares = self.payoffs.mixture(own) if own else {}
        return {self.ids[at]: share for at, share in shares.items()}

    def state(self) -> tuple[Arrays, Any]:
        meta = {
            "ids": self.ids,
            "considered": sorted(self._considered),
            "affordable_from": self._pacer.affordable_from,
        }
        return {"payoffs": self.payoffs.sums} if self.ids else {}, meta

    def restore(self, arrays: Arrays, meta: Any) -> None:
        self.ids, self._considered = meta["ids"], set(meta["considered"])
        self._pacer.affordable_from = meta["affordable_from"]
        if self.ids:
            self.payoffs = Payoffs(np.array(arrays["payoffs"]), self._arena.spec)

    def _next_newcomers(self) -> list[int]:
        """Included agents and exploiters all enter in time. Of the rest, only a sample does."""
        waiting = [each for each in self._matchmaker.roster.ids if each not in self._considered]
        metas = {each: self._matchmaker.roster.meta(each) for each in waiting}
        included = [each for each in waiting if metas[each].keys() & {"source", "exploiter"}]
        own = [] if self._config.league.frozen else sorted(set(waiting) - set(included))
        self._considered = set(self._matchmaker.roster.ids) - set(included[_MOST_NEWCOMERS:])
        count = min(len(own), max(self._config.population.size, 2), _MOST_NEWCOMERS)
        spread = [own[(place + 1) * len(own) // count - 1] for place in range(count)]
        return included[:_MOST_NEWCOMERS] + spread

    def _drop_evicted(self) -> None:
        self._keep(
            [at for at, snapshot in enumerate(self.ids) if snapshot in self._matchmaker.roster]
        )

    def _keep(self, places: list[int]) -> None:
        self.ids, self.payoffs = [self.ids[at] for at in places], self.payoffs.among(places)
