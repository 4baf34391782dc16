"""The loop. A round: evolve, draw opponents, train, record, evaluate, snapshot, checkpoint.

It drives one run, or several seeds whose members lie side by side in one engine. Where a
run trains its own partners, they and the main agent take turns in that engine.
"""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from sparring.agents.weights import Arrays, nest, select, stack, unnest
from sparring.core.errors import TrainingError
from sparring.evaluation.arena import Arena
from sparring.rollout.seating import CURRENT
from sparring.training.budget import Clock
from sparring.training.device.engine import Engine
from sparring.training.device.member import RoundMetrics
from sparring.training.monitoring.events import Observer, Progress
from sparring.training.opponents.schedule import PartnerSchedule
from sparring.training.run import DivergedError, Run
from sparring.training.saving.checkpointer import Checkpointer
from sparring.training.selection.champion import games_in_final, select_best

_CHECKPOINT_SHARE = 0.01  # of the time
_MOST_RESERVED = 0.1  # of a time budget, for the final evaluation


class Loop:
    def __init__(
        self,
        runs: list[Run],
        checkpointers: list[Checkpointer],
        engine: Engine,
        arena: Arena,
        clock: Clock,
        observer: Observer,
    ) -> None:
        self._runs, self._engine, self._arena = runs, engine, arena
        self._checkpointers = dict(zip(runs, checkpointers, strict=True))
        self._clock, self._observer = clock, observer
        self._config = runs[0].config
        self._policies: Arrays = {}  # of whoever is in the engine
        self._lost: dict[Run, str] = {}  # seeds that diverged, each with its message
        self._seconds_per_update: float | None = None
        self._last_tick = self._next_checkpoint = 0.0
        self._seconds_to_save = math.inf

    def begin(self, given: Arrays, experience: Arrays) -> None:
        """Make fresh members, who start from the `given` weights if there are any."""
        self._engine.start(keys=self._keys("start"), offered=self._offered(), given=given)
        if experience:
            self._engine.remember(experience=experience)
        self._policies = self._engine.policies()
        if self._config.trains_partners:
            self._clock.rota = PartnerSchedule.plan(self._config.partners)
        for run, part in self._parts():
            run.begin(select(self._policies, part), self._clock)

    def load(self, members: list[Arrays]) -> None:
        self._engine.load(state=_joined(members))
        if self._arena.runtime.is_hosted:  # a Python game cannot be saved
            for run in self._runs:
                run.matchmaker.restart(np.ones(run.population.size, bool))
            self._restart_games(np.ones(len(self._offered()), bool))
        self._policies = self._engine.policies()

    def train(self, should_stop: Callable[[], bool]) -> None:
        """Spend the budget, or stop between two rounds. Either way all is saved."""
        self._last_tick = time.perf_counter()
        self.save(finished=False)
        while updates := min(self._updates_left(), self._config.rollout.updates):
            if should_stop():
                self.save(finished=False)
                return
            self._play_round(updates)
            if self._last_tick >= self._next_checkpoint and self._updates_left():
                self.save(finished=False)
        if self._partner is not None:
            self._observer.noted("The time ran out in a partner's turn. Add more with --minutes.")
        for run, part in self._parts():
            select_best(run, self._main_policies(run, part), self._clock)
        self._clock.close()
        self.save(finished=True)
        if self._lost:
            raise TrainingError("\n".join([*self._lost.values(), "The other seeds finished."]))

    def save(self, finished: bool) -> None:
        started = self._tick()
        state = self._engine.state()
        together = [run.config.seed for run, _ in self._parts()]
        for run, part in self._parts():
            members, policies = select(state, part), self._main_policies(run, part)
            self._checkpointers[run].save(
                members, policies, self._clock, finished=finished, together=together
            )
        # The quicker of the last two, so that one stall of the disk does not put the next far off.
        # Deletions do not count: they grow with the wait, and would make each longer than the last.
        seconds = self._tick() - started
        self._next_checkpoint = started + min(seconds, self._seconds_to_save) / _CHECKPOINT_SHARE
        self._seconds_to_save = seconds
        for run, _ in self._parts():
            self._checkpointers[run].delete_evicted()

    def _play_round(self, updates: int) -> None:
        clock, started = self._clock, self._tick()
        if self._partner is None:
            self._evolve()
        progress, per_update = clock.progress, self._progress_per_update()
        if rota := clock.rota:
            self._seat(rota)
            updates = int(min(updates, rota.updates_left(progress, per_update)))
            progress, per_update = rota.own_progress(progress, per_update)
        hyper = _joined([run.population.hyper(clock.progress) for run in self._runs])
        report = self._engine.train(
            keys=self._keys("train"),
            hyper=hyper | {"progress": np.full_like(hyper["progress"], progress)},
            progress_per_update=np.array(per_update),
            updates=np.array(updates),
            **self._draw_opponents(),
        )
        self._policies = self._engine.policies()
        clock.round += 1
        clock.steps += updates * self._config.steps_per_update - self._idle_steps(report)
        if rota and self._partner is not None:
            rota.partner_steps += updates * self._config.steps_per_update
        self._seconds_per_update = (self._tick() - started) / updates

        is_last = self._updates_left() == 0
        self._close_round(report, is_last)
        self._tick()
        speed = clock.steps / clock.seconds
        self._observer.progressed(
            Progress(
                clock.round,
                clock.steps,
                1.0 if is_last else clock.progress,
                speed * len(self._runs),
                0.0 if is_last else clock.seconds_left(speed),
                len(self._runs[0].matchmaker.roster),
                [member for run in self._runs for member in run.status(clock)],
                self._partner,
            )
        )

    def _idle_steps(self, report: RoundMetrics) -> int:
        """Seeds share a clock, so they all count as the one that idled most."""
        if not self._arena.runtime.idles_between_games:
            return 0
        return max(int(report.episode_stats.games[part].sum()) for _, part in self._parts())

    def _close_round(self, report: RoundMetrics, is_last: bool) -> None:
        clock, rota = self._clock, self._clock.rota
        speed, phase = clock.steps / clock.seconds, rota.current if rota else None
        ends = bool(rota and rota.advance(clock.progress, self._progress_per_update()))
        for run, part in self._parts():
            own = jax.tree.map(lambda leaf, part=part: leaf[part], report)
            policies = select(self._policies, part)
            try:
                if phase is None or phase.partner is None:
                    run.close_round(own, policies, clock, speed, is_last)
                else:
                    run.close_partners_round(own, policies, clock, speed, phase, ends)
            except DivergedError as error:
                self._lose(run, str(error))

    def _lose(self, run: Run, reason: str) -> None:
        """Its members stay in the compiled program, but nothing more is made of them."""
        self._lost[run] = reason
        if len(self._lost) == len(self._runs):
            raise TrainingError("\n".join(self._lost.values())) from None
        self._observer.noted(f"Seed {run.config.seed} diverged, and stops. The others go on.")

    @property
    def _partner(self) -> int | None:
        """Which one is in the engine; None for the main agent."""
        return self._clock.rota.seated if self._clock.rota else None

    def _main_policies(self, run: Run, part: slice) -> Arrays:
        return select(self._policies, part) if self._partner is None else run.suspended.policies

    def _seat(self, rota: PartnerSchedule) -> None:
        """Put whoever's turn it is in the engine, with new games."""
        if rota.current.partner == rota.seated:
            return
        if rota.seated is None:
            learners, policies = unnest(self._engine.state(), "learners"), self._engine.policies()
            for run, part in self._parts(lost=True):
                run.suspended.learners = select(learners, part)
                run.suspended.policies = select(policies, part)
        rota.seated = rota.current.partner
        for run in self._runs:
            run.matchmaker.vacate()
        self._engine.start(keys=self._keys("turn"), offered=self._offered(), given={})
        if rota.seated is None:
            learners = _joined([run.suspended.learners for run in self._runs])
            self._engine.load(state=self._engine.state() | nest({"learners": learners}))
            for run in self._runs:
                run.suspended.learners, run.suspended.policies = {}, {}

    def _evolve(self) -> None:
        parents = np.arange(len(self._runs) * self._config.population.size)
        diverged = np.zeros(len(parents), bool)
        for run, part in self._parts():
            diverged[part] = run.population.diverged
            parents[part] = run.evolve(self._clock) + part.start
        if (parents != np.arange(len(parents))).any():
            self._engine.inherit(parents=parents)
        if diverged.any():  # such a policy may have left NaN in its games
            self._restart_games(diverged)

    def _restart_games(self, members: np.ndarray) -> None:
        keys = self._keys("restart")
        self._engine.restart_games(members=members, keys=keys, offered=self._offered())

    def _draw_opponents(self) -> dict[str, Any]:
        """Each snapshot that anyone plays is read and sent once."""
        weights: list[Arrays] = []
        bots: list[int] = []
        slots = []
        for run in self._runs:
            if self._partner is None:
                run.matchmaker.draw(self._clock.round)
            ids, positions = np.unique(run.matchmaker.occupants, return_inverse=True)
            slots.append(len(weights) + positions.reshape(run.matchmaker.occupants.shape))
            weights += map(run.matchmaker.weights, ids.tolist())
            bots += map(self._arena.runtime.bot_number, map(run.matchmaker.source, ids.tolist()))
        seated = np.concatenate(slots)
        return {
            "offered": self._offered(),
            "slots": seated,
            "bots": np.array(bots, np.int32)[seated],
            "snapshots": stack(weights) if weights else {},
        }

    def _progress_per_update(self) -> float:
        steps = self._config.steps_per_update
        return self._clock.progress_per_update(steps, self._seconds_per_update)

    def _updates_left(self) -> int:
        seconds_per_game = self._arena.seconds / max(self._arena.games, 1)
        final = seconds_per_game * sum(map(games_in_final, self._runs))
        reserve = min(final, _MOST_RESERVED * self._clock.budget)
        steps = self._config.steps_per_update
        return self._clock.updates_left(steps, self._seconds_per_update, reserve)

    def _tick(self) -> float:
        """Bring the run's time up to date."""
        now = time.perf_counter()
        self._clock.seconds += now - self._last_tick if self._last_tick else 0
        self._last_tick = now
        return now

    def _parts(self, lost: bool = False) -> Iterator[tuple[Run, slice]]:
        size = self._config.population.size
        for index, run in enumerate(self._runs):
            if lost or run not in self._lost:
                yield run, slice(index * size, (index + 1) * size)

    def _keys(self, purpose: str) -> np.ndarray:
        return np.concatenate([run.keys(purpose, self._clock.round) for run in self._runs])

    def _offered(self) -> np.ndarray:
        """A partner in training is offered only itself."""
        offered = np.concatenate([run.matchmaker.offered for run in self._runs])
        return offered if self._partner is None else np.full_like(offered, CURRENT)


def _joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
