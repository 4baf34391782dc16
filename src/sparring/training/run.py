"""One run's side of a round: everything that happens on the host, for one seed."""

from typing import Any

import jax
import numpy as np

from sparring.agents.keys import key_data
from sparring.agents.weights import Arrays, PolicySpec, select
from sparring.config.schema import RunConfig
from sparring.core.errors import TrainingError
from sparring.evaluation.arena import Arena, Player
from sparring.evaluation.outcome import cut_notice
from sparring.evaluation.pairings import spread
from sparring.league.samplers.recent import WINDOW
from sparring.runs.folder import RunFolder
from sparring.store.lines import Lines
from sparring.training.budget import Clock
from sparring.training.device.member import RoundMetrics
from sparring.training.monitoring.events import MemberStatus, Observer
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.partners import Partners
from sparring.training.opponents.schedule import Phase
from sparring.training.opponents.suspended_learner import SuspendedLearner
from sparring.training.selection.evaluator import Evaluator
from sparring.training.selection.population import Population


class DivergedError(TrainingError):
    """Every member of one run has become non-finite."""


class Run:
    def __init__(
        self, config: RunConfig, folder: RunFolder, arena: Arena, observer: Observer
    ) -> None:
        self.config, self.folder, self.arena, self.observer = config, folder, arena, observer
        self.policy_spec = PolicySpec(spec=arena.spec, network=config.network)
        self.matchmaker = Matchmaker(config, self.policy_spec, folder.league)
        self.population = Population(config)
        self.evaluator = Evaluator(config, self.policy_spec, arena)
        self.partners = Partners(config, self.policy_spec, arena, self.matchmaker)
        self.suspended = SuspendedLearner()
        self.metrics = Lines(folder.metrics, "metrics")
        self.lineage = Lines(folder.lineage, "lineage")
        self.champion: int | None = None
        self._noted_cuts = False

    def keys(self, purpose: str, round: int) -> np.ndarray:
        members = range(self.population.size)
        return np.stack([key_data(purpose, self.config.seed, round, member) for member in members])

    def begin(self, policies: Arrays, clock: Clock) -> None:
        """Give the league its first opponents: the members as they start."""
        self.lineage.append(record.model_dump() for record in self.population.first_records())
        self._take_snapshots(policies, clock)

    def evolve(self, clock: Clock) -> np.ndarray:
        """Each member's parent. It comes before a round, so no copy is made after the last."""
        for member in np.flatnonzero(self.population.diverged):
            self.observer.noted(
                f"Member {member} diverged in round {clock.round}, and is replaced."
            )
        self.matchmaker.restart(self.population.diverged)
        parents, records = self.population.evolve(clock)
        if records:
            self.lineage.append(record.model_dump() for record in records)
            self.matchmaker.inherit(parents)
            self.evaluator.inherit(parents.tolist())
        return parents

    def close_round(
        self, report: RoundMetrics, policies: Arrays, clock: Clock, speed: float, is_last: bool
    ) -> None:
        """Record results, evaluate, take snapshots and log."""
        self.population.diverged = ~self._finite(report, policies, clock)
        self.matchmaker.hold(np.asarray(report.slots_in_play))
        evolves = self.population.evolves_after(clock.round) or self.population.diverged.any()
        if (
            is_last
            or evolves
            or self.evaluator.is_due(clock, bool(np.any(report.episode_stats.games)))
        ):
            self.measure(policies, clock, is_last)
        self._log(self._healthy, report, clock, speed)
        self.partners.weigh()
        if clock.round % self.config.league.snapshot_every == 0 and not is_last:
            self._take_snapshots(policies, clock)
        if not is_last:
            self.evaluator.review(self.matchmaker, clock)

    def close_partners_round(
        self,
        report: RoundMetrics,
        policies: Arrays,
        clock: Clock,
        speed: float,
        phase: Phase,
        ends: bool,
    ) -> None:
        """Log. Where the stretch `ends`, the partners that have not diverged join the pool."""
        healthy = np.flatnonzero(self._finite(report, policies, clock)).tolist()
        self.matchmaker.vacate()
        self._log(healthy, report, clock, speed, partner=phase.partner)
        for member in healthy if ends else ():
            details = {**self.details(member, clock), "partner": phase.partner}
            self.matchmaker.add(select(policies, member), **details, stage=phase.stage)

    def measure(self, policies: Arrays, clock: Clock, is_last: bool) -> None:
        self.evaluator.ladder.partners = self.panel()
        members = {member: select(policies, member) for member in self._healthy}
        self.evaluator.measure(members, clock, self._past, is_last)
        self.population.fitness[:] = np.nan
        for member, strength in self.evaluator.strengths.items():
            self.population.fitness[member] = strength.standing
        self.note_cuts()

    def note_cuts(self) -> None:
        if self.arena.cut and not self._noted_cuts:
            self._noted_cuts = True
            self.observer.noted(cut_notice(self.arena.cut, self.arena.max_steps))

    def details(self, member: int, clock: Clock) -> dict[str, Any]:
        """Where a member stands, with its strength only if that was measured this round."""
        details: dict[str, Any] = {"round": clock.round, "steps": clock.steps, "member": member}
        if self.evaluator.measured_round == clock.round:
            details |= self.evaluator.strengths[member].details
        return details

    @property
    def plays_its_past(self) -> bool:
        return not (self.config.league.frozen or self.config.trains_partners)

    def panel(self) -> list[Player]:
        return list(map(self.partners.player, self.partners.panel))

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

    @property
    def _healthy(self) -> list[int]:
        return np.flatnonzero(~self.population.diverged).tolist()

    def _past(self, count: int) -> dict[int, Arrays]:
        """Up to `count` of the run's own snapshots, spread over it, by their steps."""
        roster = self.matchmaker.roster
        metas = {each: roster.meta(each) for each in roster.ids}
        own = {
            meta["steps"]: each
            for each, meta in metas.items()
            if meta["steps"] is not None and "partner" not in meta
        }
        return {steps: self.matchmaker.weights(own[steps]) for steps in spread(sorted(own), count)}

    def _finite(self, report: RoundMetrics, policies: Arrays, clock: Clock) -> np.ndarray:
        """Which members have not diverged. If all have, the run ends."""
        finite = _finite_by_member((report.metrics, policies))
        if not finite.any():
            raise DivergedError(
                f"The loss or the weights became non-finite in round {clock.round} of "
                f"{self.folder.path}. Its last good checkpoint is kept. Check that the game gives "
                "no NaN or infinite reward or observation, or train with a lower learning rate."
            )
        return finite

    def _log(
        self, members: list[int], report: RoundMetrics, clock: Clock, speed: float, **labels: Any
    ) -> None:
        reports = (jax.tree.map(lambda leaf, at=member: leaf[at], report) for member in members)
        records = [
            self._record(member, own, clock, speed) | labels
            for member, own in zip(members, reports, strict=True)
        ]
        self.metrics.append(records)
        self.observer.logged(self.folder.path, records)

    def _take_snapshots(self, policies: Arrays, clock: Clock) -> None:
        if self.plays_its_past:
            # The order turns, or in a large population the newest would always be the same few.
            for member in np.roll(self._healthy, WINDOW * clock.round).tolist():
                self.matchmaker.add(select(policies, member), **self.details(member, clock))

    def _record(
        self, member: int, report: RoundMetrics, clock: Clock, speed: float
    ) -> dict[str, Any]:
        """Enter a member's results, and give its line of metrics.jsonl."""
        games, measured = (
            int(report.episode_stats.games),
            self.evaluator.measured_round == clock.round,
        )
        roles = report.metrics
        return {
            **self.details(member, clock),
            "seconds": round(clock.seconds, 3),
            "steps_per_second": round(speed),
            "games": games,
            "mean_return": float(report.episode_stats.returns) / games if games else None,
            **({"against": self.evaluator.against[member]} if measured else {}),
            **(next(iter(roles.values())) if len(roles) == 1 else {"roles": roles}),
            "settings": self.population.settings(member),
            "opponents": self.matchmaker.record(member, report.episode_stats),
        }


def _finite_by_member(tree: Any) -> np.ndarray:
    rows = (np.isfinite(leaf).reshape(len(leaf), -1) for leaf in jax.tree.leaves(tree))
    return np.all([each.all(axis=1) for each in rows], axis=0)
