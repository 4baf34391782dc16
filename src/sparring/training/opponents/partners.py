"""A cooperative run's partners, as players in the arena."""

import numpy as np

from sparring.agents.keys import key_data
from sparring.agents.weights import PolicySpec
from sparring.config.schema import RunConfig
from sparring.evaluation.arena import Arena, Match
from sparring.players import BotPlayer, Player
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.players import from_league

_PANEL = 12  # the most partners that members are measured with


class Partners:
    def __init__(
        self, config: RunConfig, policy_spec: PolicySpec, arena: Arena, matchmaker: Matchmaker
    ) -> None:
        self._config, self._policy_spec = config, policy_spec
        self._arena, self._matchmaker = arena, matchmaker

    @property
    def panel_ids(self) -> list[int]:
        """Whom members are measured with. Empty where their own snapshots are their partners."""
        pool = self._matchmaker.pool
        if pool is None or self._arena.spec.is_scored:
            return []
        rng = np.random.default_rng(key_data("panel", self._config.seed))
        return sorted(rng.permutation(pool)[:_PANEL].tolist())

    def panel(self) -> list[Player]:
        return list(map(self._player, self.panel_ids))

    @property
    def bots(self) -> list[Player]:
        """Those that may play in the arena, so that it can compile for them in advance."""
        names = [] if self._arena.spec.is_scored else self._config.league.bots
        return [BotPlayer(name) for name in names]

    def _player(self, snapshot: int) -> Player:
        return from_league(self._matchmaker, self._policy_spec, snapshot)

    def update_regret(self) -> None:
        """Measure newly met partners with themselves, and set each one's priority to its regret."""
        regret, roster = self._matchmaker.regret, self._matchmaker.roster
        if regret is None:
            return
        regret.keep_only(roster.ids)
        games, seed = self._config.eval.games, self._config.seed
        for snapshot in regret.unmeasured:
            partner = self._player(snapshot)
            (outcome,) = self._arena.play([Match(partner, partner, games, (seed, snapshot, 3))])
            regret.with_itself[snapshot] = outcome.mean_return
        self._matchmaker.prioritise_by_regret()
