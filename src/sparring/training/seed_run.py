"""One seed's league, population and files, and the stages of a round that run on the host."""

from operator import itemgetter
from typing import Any, NamedTuple

import jax
import numpy as np

from sparring.agents.saved import describe
from sparring.agents.weights import Arrays, PolicySpec, select
from sparring.config.schema import RunConfig
from sparring.evaluation.arena import Arena
from sparring.league.samplers.recent import WINDOW
from sparring.runs.checkpoints import Checkpoints
from sparring.runs.clock import Clock
from sparring.runs.folder import RunFolder
from sparring.store.lines import Lines
from sparring.training.device.member import RoundMetrics
from sparring.training.monitoring.events import BestMember, MemberStatus, Observer
from sparring.training.opponents.exploiters import Exploiters
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.nash_table import NashTable
from sparring.training.opponents.partners import Partners
from sparring.training.opponents.schedule import Phase
from sparring.training.saving.checkpointer import Checkpointer, LoopState, Stateful
from sparring.training.saving.summary import write_schedule, write_summary
from sparring.training.selection.champion import Final
from sparring.training.selection.evaluator import Evaluator
from sparring.training.selection.population import Population


class RoundResult(NamedTuple):
    """What a round of training gave, for one seed's members."""

    metrics: RoundMetrics
    policies: Arrays
    finite: np.ndarray  # by member: whether its losses and weights are
    phase: Phase
    ends_phase: bool
    is_last: bool

    @property
    def trained_partner(self) -> bool:
        return not (self.trained_main_agent or self.phase.exploits)

    @property
    def trained_main_agent(self) -> bool:
        return self.phase.trainee is None

    @property
    def healthy(self) -> list[int]:
        return np.flatnonzero(self.finite).tolist()

    def metrics_of(self, member: int) -> RoundMetrics:
        return jax.tree.map(itemgetter(member), self.metrics)


class SeedRun:
    def __init__(
        self,
        config: RunConfig,
        folder: RunFolder,
        checkpoints: Checkpoints,
        index: int,
        arena: Arena,
        observer: Observer,
    ) -> None:
        """`index` is its place among the seeds that share the engine."""
        self.config, self.folder, self._observer = config, folder, observer
        size = config.population.size
        self.rows = slice(index * size, (index + 1) * size)  # its members, in the engine's arrays
        self._policy_spec = policy_spec = PolicySpec(spec=arena.spec, network=config.network)
        self.population = Population(config)
        self.matchmaker = Matchmaker(config, policy_spec, folder.league)
        self.partners = Partners(config, policy_spec, arena, self.matchmaker)
        self.exploiters = Exploiters(config, self.matchmaker)
        self._nash_table = NashTable(config, policy_spec, arena, self.matchmaker)
        self.evaluator = Evaluator(
            config, policy_spec, arena, self.matchmaker, self.partners, observer.noted
        )
        self.final = Final(
            config, arena, self.matchmaker, self.partners, self.evaluator, self._nash_table
        )
        self._metrics = Lines(folder.metrics, "metrics")
        self._lineage = Lines(folder.lineage, "lineage")
        parts: dict[str, Stateful] = {
            "population": self.population,
            "evaluation": self.evaluator,
            "nash": self._nash_table,
        }
        self.checkpointer = Checkpointer(
            config,
            folder,
            checkpoints,
            self.matchmaker,
            parts | ({"exploiters": self.exploiters} if config.exploiters.count else {}),
            {"metrics": self._metrics, "lineage": self._lineage},
        )

    def begin(self, policies: Arrays, clock: Clock) -> None:
        """The untrained members are the league's first opponents."""
        self._lineage.append(record.model_dump() for record in self.population.first_records())
        self._snapshot_members(policies, clock)

    def evolve(self, clock: Clock) -> np.ndarray:
        """Returns each member's parent."""
        for member in np.flatnonzero(self.population.diverged):
            self._observer.noted(
                f"Member {member} diverged in round {clock.round}, and is replaced."
            )
        parents, records = self.population.evolve(clock)
        if records:
            self._lineage.append(record.model_dump() for record in records)
            self.matchmaker.inherit(parents)
            self.evaluator.inherit(parents.tolist())
        return parents

    def record_results(self, result: RoundResult, clock: Clock) -> dict[int, dict[str, Any]]:
        """Update the league's win rates and priorities. Returns what each member logs of that."""
        if result.trained_partner:
            self.matchmaker.clear_slots()
        else:
            self.matchmaker.mark_in_play(np.asarray(result.metrics.slots_in_play))
        by_member = {member: self._record(member, result, clock) for member in result.healthy}
        if result.trained_main_agent:
            self.population.diverged = ~result.finite
            self.partners.update_regret()
        return by_member

    def evaluate(self, result: RoundResult, clock: Clock) -> None:
        """When it is due, and always before evolution or the final needs each member's fitness."""
        if not result.trained_main_agent:
            return
        evolves = self.population.evolves_after(clock.round) or self.population.diverged.any()
        games_ended = bool(np.any(result.metrics.episode_stats.games))
        if result.is_last or evolves or self.evaluator.is_due(clock, games_ended):
            self._measure(result.policies, clock, result.is_last)

    def log(self, result: RoundResult, recorded: dict[int, dict[str, Any]], clock: Clock) -> None:
        """Add a line for each member to metrics.jsonl."""
        lines = [
            self._log_line(member, result.metrics_of(member), clock) | recorded[member]
            for member in result.healthy
        ]
        self._metrics.append(lines)
        self._observer.logged(self.folder.path, lines)

    def snapshot(self, result: RoundResult, clock: Clock) -> None:
        """Add members to the league when that is due, and partners at the end of a phase."""
        if result.trained_partner:
            labels: dict[str, Any] = {"partner": result.phase.trainee, "stage": result.phase.stage}
            for member in result.healthy if result.ends_phase else ():
                details = self.evaluator.details(member, clock) | labels
                self.matchmaker.add(select(result.policies, member), **details)
        elif result.phase.exploits:
            self._nash_table.update(clock, now=bool(self.exploiters.restarting.any()))
        elif not result.is_last:
            is_exploited_next = result.ends_phase and self.config.exploiters.count
            if is_exploited_next or clock.round % self.config.league.snapshot_every == 0:
                self._snapshot_members(result.policies, clock)
            self._nash_table.update(clock)

    def choose_champion(self, policies: Arrays, clock: Clock) -> None:
        if self.evaluator.measured_round != clock.round:
            self._measure(policies, clock, is_last=True)
        self.final.play(policies, clock)

    def save(self, state: LoopState, arrays: Arrays, policies: Arrays) -> None:
        clock = state.clock
        if not state.finished:
            best = self.population.best
            details = describe(self._policy_spec, member=best, round=clock.round, steps=clock.steps)
            self.checkpointer.save(state, arrays, latest=(select(policies, best), details))
            return
        self.checkpointer.save(state, arrays, latest=None)
        champion = self.final.champion_details
        if self.config.population.search:
            write_schedule(self.config, self.folder, champion, clock.steps, self._observer.noted)
        anchor_steps = self.evaluator.ladder.anchor_steps
        write_summary(self.config, self.folder, state, self.matchmaker, champion, anchor_steps)

    def best_member(self, policies: Arrays) -> BestMember:
        best, seed = self.population.best, self.config.seed
        return BestMember(seed, self.folder.path, best, self._policy_spec, select(policies, best))

    def status(self, clock: Clock) -> list[MemberStatus]:
        return [
            MemberStatus(
                self.config.seed,
                member,
                self.evaluator.strengths.get(member),
                self.evaluator.against.get(member, {}),
                self.population.settings(member),
                clock.steps - self.evaluator.measured_steps,
            )
            for member in range(self.population.size)
        ]

    def _record(self, member: int, result: RoundResult, clock: Clock) -> dict[str, Any]:
        phase, games = result.phase, result.metrics_of(member).episode_stats
        results = self.matchmaker.record(member, games, of_exploiter=bool(phase.exploits))
        entries: dict[str, Any] = {"opponents": results}
        if phase.exploits:
            joining = select(result.policies, member), self.evaluator.details(member, clock)
            entries["exploiter"] = self.exploiters.judge(
                phase, result.ends_phase, results, *joining
            )
        elif result.trained_partner:
            entries["partner"] = phase.trainee
        return entries

    def _measure(self, policies: Arrays, clock: Clock, is_last: bool) -> None:
        members = {member: select(policies, member) for member in self.population.healthy}
        self.evaluator.measure(members, clock, is_last)
        self.population.fitness[:] = np.nan
        for member, strength in self.evaluator.strengths.items():
            self.population.fitness[member] = strength.sort_key

    def _snapshot_members(self, policies: Arrays, clock: Clock) -> None:
        if self.matchmaker.plays_own_snapshots:
            # Rotate the order, or in a large population the same few would always be the newest.
            for member in np.roll(self.population.healthy, WINDOW * clock.round).tolist():
                details = self.evaluator.details(member, clock)
                self.matchmaker.add(select(policies, member), **details)

    def _log_line(self, member: int, metrics: RoundMetrics, clock: Clock) -> dict[str, Any]:
        games, roles = int(metrics.episode_stats.games), metrics.metrics
        measured = self.evaluator.measured_round == clock.round
        line = {
            **self.evaluator.details(member, clock),
            "seconds": round(clock.seconds, 3),
            "steps_per_second": round(clock.steps_per_second),
            "games": games,
            "mean_return": float(metrics.episode_stats.returns) / games if games else None,
            **({"against": self.evaluator.against[member]} if measured else {}),
        }
        learnt: dict[str, Any] = next(iter(roles.values())) if len(roles) == 1 else {"roles": roles}
        # A user's learner may choose a name that is taken.
        learnt = {f"learner_{name}" if name in line else name: learnt[name] for name in learnt}
        return {**line, **learnt, "settings": self.population.settings(member)}
