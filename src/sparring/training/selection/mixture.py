"""The end of a competitive run: the Nash mixture of its snapshots, which may become champion."""

import numpy as np

from sparring.agents.mixture import mixed
from sparring.agents.weights import Arrays, PolicySpec
from sparring.config.schema import RunConfig
from sparring.evaluation import merit
from sparring.evaluation.arena import Arena
from sparring.evaluation.final import play_with
from sparring.evaluation.ladder import Ladder
from sparring.evaluation.pairings import spread, table_pairs
from sparring.evaluation.payoffs import Payoffs, fill
from sparring.players import NetworkPlayer, Player
from sparring.runs.clock import Clock
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.nash_table import NashTable
from sparring.training.opponents.players import from_league
from sparring.training.selection.distillation import distil

_TABLE, _MOST_EXPLOITERS, _MOST_INCLUDED = 20, 14, 4  # players
_FEWEST_GAMES, _MOST_GAMES = 128, 512  # for each pair
_CLEARLY = 3  # standard errors; at two, one of the table's players would often win by luck
# The table's steps for each step of training. Only a time budget has to make room for them.
_EFFORT = {"steps": 1 / 3, "seconds": 1 / 25}

Shares = dict[int, float]  # by snapshot


class MixtureFinal:
    """Call it once the league has a champion."""

    def __init__(
        self,
        config: RunConfig,
        arena: Arena,
        matchmaker: Matchmaker,
        ladder: Ladder,
        nash_table: NashTable,
    ) -> None:
        self._config, self._arena, self._nash_table = config, arena, nash_table
        self._matchmaker, self._ladder = matchmaker, ladder
        self._policy_spec = PolicySpec(spec=arena.spec, network=config.network)

    def most_games(self, clock: Clock) -> int:
        """For the table, and as many again for the distillation and its test."""
        return 2 * self._pairs * self._games(clock, self._arena.steps / max(self._arena.games, 1))

    def play(self, clock: Clock) -> tuple[Shares, Arrays | None]:
        """The mixture, and its distillation if that is harder to beat than the champion."""
        if not self._games(clock, 1):
            return self._from_earlier_games(clock), None
        own, included = self._entrants()
        players = [from_league(self._matchmaker, self._policy_spec, e) for e in own + included]
        seed = (self._config.seed, clock.round)
        if not (games := self._games(clock, self._arena.game_length(players[0], seed))):
            return self._from_earlier_games(clock), None
        table = Payoffs.empty(len(players), self._arena.spec)
        fill(table, self._arena, players, games, (*seed, 6))
        shares = {own[at]: share for at, share in table.mixture(range(len(own))).items()}

        means, errors = (each[0] for each in table.merits)  # the champion's
        is_beaten = (means + _CLEARLY * errors < merit.par(self._arena.spec)).any()
        is_continuous = any(role.action.bounds for role in self._arena.spec.roles)
        if not is_beaten or is_continuous or list(shares) == own[:1]:
            return shares, None
        mixture = mixed(list(map(self._matchmaker.weights, shares)), list(shares.values()))
        champion = self._matchmaker.weights(own[0])
        updates = int(np.clip(clock.steps // 10_000, 1000, 2000))
        student = distil(self._arena, self._policy_spec, mixture, champion, updates, (*seed, 7))
        # In new games, because the table's games chose the mixture and would flatter it.
        finalists = [NetworkPlayer.of(self._policy_spec, each) for each in (student, champion)]
        worst = self._worst_results(finalists, players, 2 * games, (*seed, 8))
        return shares, student if worst[0] > worst[1] else None

    @property
    def _pairs(self) -> int:
        return len(table_pairs(self._arena.spec, _TABLE))

    def _games(self, clock: Clock, game_length: float) -> int:
        """For each pair. 0 if the run cannot afford enough to learn anything."""
        league = self._config.league
        if not league.mixture or league.frozen or not self._arena.spec.is_scored:
            return 0
        games = _EFFORT[clock.unit] * clock.steps / self._pairs / max(game_length, 1)
        return int(min(games, _MOST_GAMES)) if games >= _FEWEST_GAMES else 0

    def _entrants(self) -> tuple[list[int], list[int]]:
        """The run's own snapshots, the champion first; and included agents, which only oppose."""
        matchmaker, roster = self._matchmaker, self._matchmaker.roster
        assert matchmaker.champion is not None
        ids = [each for each in reversed(roster.ids) if each != matchmaker.champion]
        included = [each for each in ids if matchmaker.source(each)][:_MOST_INCLUDED]
        exploiters = spread([e for e in ids if "exploiter" in roster.meta(e)], _MOST_EXPLOITERS)
        room = _TABLE - 1 - len(included) - len(exploiters)
        rest = spread([each for each in ids if matchmaker.is_of_main_agent(each)], room)
        return [matchmaker.champion, *exploiters, *rest], included

    def _from_earlier_games(self, clock: Clock) -> Shares:
        """The `nash` sampler's table comes first, because the ladder has no exploiters."""
        return self._nash_table.last_mixture(clock.round) or self._from_ladder()

    def _from_ladder(self) -> Shares:
        """From the games that the anchors have played. Each stands for the nearest snapshot."""
        matchmaker, ladder = self._matchmaker, self._ladder
        assert matchmaker.champion is not None
        if not ladder.anchor_steps:
            return {matchmaker.champion: 1.0}
        own = filter(matchmaker.is_of_main_agent, matchmaker.roster.ids)
        metas = {each: matchmaker.roster.meta(each) for each in [matchmaker.champion, *own]}
        shares: Shares = {}
        for place, share in ladder.table.mixture(range(1, len(ladder.table))).items():
            steps = ladder.anchor_steps[place - 1]
            nearest = min(metas, key=lambda each: abs(metas[each]["steps"] - steps))
            shares[nearest] = shares.get(nearest, 0) + share
        return shares

    def _worst_results(
        self, players: list[NetworkPlayer], others: list[Player], games: int, seed: tuple[int, ...]
    ) -> list[float]:
        spec = self._arena.spec
        return [
            np.fmin.reduce([merit.mean(spec, outcome).value for outcome in row])
            for row in play_with(self._arena, players, others, games, seed)
        ]
