"""The training loop. `Loop._round` lists the stages of a round.

It drives one run, or several seeds whose members lie side by side in one engine.
"""

import math
import time
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

import jax
import numpy as np

from sparring.agents.keys import key_data
from sparring.agents.weights import Arrays, nest, select, unnest
from sparring.core.errors import TrainingError
from sparring.evaluation.arena import Arena
from sparring.runs.clock import Clock
from sparring.training.device.engine import Engine, concatenate
from sparring.training.device.member import RoundMetrics
from sparring.training.monitoring.events import Observer, Progress
from sparring.training.opponents.turns import Turn, Turns
from sparring.training.saving.checkpointer import LoopState
from sparring.training.seed_run import RoundResult, SeedRun

_CHECKPOINT_SHARE = 0.01  # of the time
_MOST_RESERVED = 0.1  # of a time budget, for the final


class Loop:
    def __init__(
        self,
        runs: list[SeedRun],
        engine: Engine,
        arena: Arena,
        clock: Clock,
        turns: Turns,
        observer: Observer,
        compile_matches: Callable[[], None] | None = None,
    ) -> None:
        """`compile_matches` is called off the clock, once the first round has trained."""
        self._compile_matches = compile_matches
        self._runs, self._engine, self._arena = runs, engine, arena
        self._clock, self._turns, self._observer = clock, turns, observer
        self._config = runs[0].config
        self._members = len(runs) * self._config.population.size
        self._policies: Arrays = {}  # of whoever is in the engine
        # A diverged seed stays in the compiled program, but is no longer logged or saved.
        self._diverged: dict[SeedRun, str] = {}  # each with its error message
        self._seconds_per_update: float | None = None
        self._last_tick = self._next_checkpoint = 0.0
        self._seconds_to_save = math.inf

    def begin(self, given: Arrays, experience: Arrays) -> None:
        """Make fresh members, who start from the `given` weights if there are any."""
        self._engine.start(keys=self._keys("start"), offered=self._turns.offered, given=given)
        if experience:
            self._engine.fill_replay(experience=experience)
        self._policies = self._engine.policies()
        for run in self._runs:
            run.begin(select(self._policies, run.rows), self._clock)

    def load(self, members: Arrays) -> None:
        self._engine.load(state=members)
        if not self._arena.runtime.can_save_state:
            self._restart_games(np.ones(self._members, bool))
        self._policies = self._engine.policies()

    def load_learners(self, members: Arrays) -> None:
        """With new games, since other opponents may need other arrays than the stored ones."""
        self._turns.start_games(self._engine, self._keys("restart"), unnest(members, "learners"))
        self._policies = self._engine.policies()

    def train(self, should_stop: Callable[[], bool]) -> None:
        """Spend the budget, or stop between two rounds. Either way a checkpoint is written."""
        self._last_tick = time.perf_counter()
        self.save(finished=False)
        while updates := min(self._updates_left(), self._config.rollout.updates):
            if should_stop() or self._observer.wants_stop():
                self.save(finished=False)
                return
            self._round(updates)
        self._finish()

    def _round(self, updates: int) -> None:
        clock, turns, started = self._clock, self._turns, self._tick()
        self._evolve()
        turn = self._choose_who_trains(updates)
        opponents = turns.draw_opponents(clock.round, self._arena.runtime.bot_number)
        metrics = self._train(turn, opponents, started)
        is_last = self._updates_left() == 0
        if self._compile_matches:
            self._observer.began_training(self._progress(is_last))
            self._finish_compiling()
        for run, result in self._split_by_seed(metrics, turn, is_last):
            recorded = run.record_results(result, clock)
            run.evaluate(result, clock)
            run.log(result, recorded, clock)
            run.snapshot(result, clock)
        self._observer.progressed(self._progress(is_last))
        self._run_callbacks()
        self._checkpoint_if_due()

    def _evolve(self) -> None:
        """It comes first in a round, so that no member is replaced after the last one."""
        if self._turns.trainee is not None:
            return
        parents, diverged = np.arange(self._members), np.zeros(self._members, bool)
        for run in self._live_runs:
            diverged[run.rows] = run.population.diverged
            parents[run.rows] = run.evolve(self._clock) + run.rows.start
        if (parents != np.arange(self._members)).any():
            self._engine.inherit(parents=parents)
        if diverged.any():  # such a policy may have left NaN in its games
            self._restart_games(diverged)

    def _choose_who_trains(self, updates: int) -> Turn:
        self._turns.prepare(self._engine, self._keys("turn"))
        return self._turns.plan(updates, *self._progress_of_turns())

    def _train(self, turn: Turn, opponents: Arrays, started: float) -> RoundMetrics:
        clock = self._clock
        hyper = concatenate([run.population.hyper(clock.progress) for run in self._runs])
        metrics = self._engine.train(
            keys=self._keys("train"),
            hyper=turn.hyper(hyper),
            progress_per_update=np.array(turn.progress_per_update),
            updates=np.array(turn.updates),
            opponents=opponents,
        )
        self._policies = self._engine.policies()
        steps = turn.updates * self._config.steps_per_update
        clock.round += 1
        clock.steps += steps - self._idle_steps(metrics)
        self._seconds_per_update = (self._tick() - started) / turn.updates
        self._turns.advance(steps, *self._progress_of_turns())
        return metrics

    def _finish_compiling(self) -> None:
        compile_matches, self._compile_matches = self._compile_matches, None
        if compile_matches:
            started = self._tick()
            compile_matches()
            self._last_tick = time.perf_counter()
            self._clock.compile_seconds += self._last_tick - started

    def _split_by_seed(
        self, metrics: RoundMetrics, turn: Turn, is_last: bool
    ) -> Iterator[tuple[SeedRun, RoundResult]]:
        """Leaves out, from now on, a seed whose members have all diverged."""
        ends_phase = self._turns.phase != turn.phase
        for run in self._live_runs:
            own, policies = jax.tree.map(itemgetter(run.rows), (metrics, self._policies))
            if (finite := _finite_by_member((own.metrics, policies))).any():
                yield run, RoundResult(own, policies, finite, turn.phase, ends_phase, is_last)
            else:
                self._drop_diverged(run)

    def _drop_diverged(self, run: SeedRun) -> None:
        self._diverged[run] = (
            f"The loss or the weights became non-finite in round {self._clock.round} of "
            f"{run.folder.path}. Its last good checkpoint is kept. Check that the game gives "
            "no NaN or infinite reward or observation, or train with a lower learning rate."
        )
        if not self._live_runs:
            raise TrainingError("\n".join(self._diverged.values()))
        self._observer.noted(f"Seed {run.config.seed} diverged, and stops. The others go on.")

    def _progress(self, is_last: bool) -> Progress:
        self._tick()
        clock = self._clock
        return Progress(
            clock.round,
            clock.steps,
            1.0 if is_last else clock.progress,
            clock.steps_per_second * len(self._runs),
            0.0 if is_last else clock.seconds_left,
            len(self._runs[0].matchmaker.roster),
            [member for run in self._runs for member in run.status(clock)],
            self._turns.trainee,
            "exploiter" if self._config.exploiters.count else "partner",
        )

    def _run_callbacks(self) -> None:
        policies = self._turns.main_policies(self._policies)
        for run in self._live_runs:
            self._observer.round_ended(run.best_member(select(policies, run.rows)))
        self._tick()

    def _checkpoint_if_due(self) -> None:
        if self._last_tick >= self._next_checkpoint and self._updates_left():
            self.save(finished=False)

    def _finish(self) -> None:
        self._finish_compiling()  # a resumed run may have had no round left
        if self._turns.trainee is not None:
            whose = "an exploiter's" if self._config.exploiters.count else "a partner's"
            self._observer.noted(f"The time ran out in {whose} turn. Add more with --minutes.")
        policies = self._turns.main_policies(self._policies)
        for run in self._live_runs:
            run.choose_champion(select(policies, run.rows), self._clock)
        self._clock.close()
        self.save(finished=True)
        if self._diverged:
            raise TrainingError("\n".join([*self._diverged.values(), "The other seeds finished."]))

    def save(self, finished: bool) -> None:
        started, turns, runs = self._tick(), self._turns, self._live_runs
        arrays = nest({"members": self._engine.state(), "suspended": turns.suspended})
        policies = turns.main_policies(self._policies)
        state = LoopState(self._clock, turns.schedule, finished, [run.config.seed for run in runs])
        for run in runs:
            run.save(state, select(arrays, run.rows), select(policies, run.rows))
        # The faster of the last two saves counts, so that one disk stall does not delay the next.
        # Deletions do not count: they grow with the wait, and would make each wait longer.
        seconds = self._tick() - started
        self._next_checkpoint = started + min(seconds, self._seconds_to_save) / _CHECKPOINT_SHARE
        self._seconds_to_save = seconds
        for run in runs:
            run.checkpointer.delete_evicted()

    @property
    def _live_runs(self) -> list[SeedRun]:
        return [run for run in self._runs if run not in self._diverged]

    def _restart_games(self, members: np.ndarray) -> None:
        for run in self._runs:
            run.matchmaker.restart(members[run.rows])
        keys = self._keys("restart")
        self._engine.restart_games(members=members, keys=keys, offered=self._turns.offered)

    def _keys(self, purpose: str) -> np.ndarray:
        round, members = self._clock.round, range(self._config.population.size)
        seeds = (run.config.seed for run in self._runs)
        return np.stack([key_data(purpose, seed, round, at) for seed in seeds for at in members])

    def _idle_steps(self, metrics: RoundMetrics) -> int:
        """Steps that only reset a game. Seeds share a clock, so the largest count is used."""
        if not self._arena.runtime.idles_between_games:
            return 0
        return max(int(metrics.episode_stats.games[run.rows].sum()) for run in self._live_runs)

    def _progress_of_turns(self) -> tuple[float, float]:
        """So far, and for each update. The last turn must end before the final's time begins."""
        clock, steps = self._clock, self._config.steps_per_update
        share = 1 - self._reserve() / clock.budget if self._turns.schedule else 1
        per_update = clock.progress_per_update(steps, self._seconds_per_update)
        return min(clock.progress / share, 1.0), per_update / share

    def _updates_left(self) -> int:
        steps = self._config.steps_per_update
        return self._clock.updates_left(steps, self._seconds_per_update, self._reserve())

    def _reserve(self) -> float:
        """The seconds that a time budget keeps for the final."""
        if self._clock.unit == "steps":
            return 0.0
        seconds_per_game = self._arena.seconds / max(self._arena.games, 1)
        final = seconds_per_game * sum(run.final.most_games(self._clock) for run in self._runs)
        return min(final, _MOST_RESERVED * self._clock.budget)

    def _tick(self) -> float:
        """Bring the clock's seconds up to date."""
        now = time.perf_counter()
        self._clock.seconds += now - self._last_tick if self._last_tick else 0
        self._last_tick = now
        return now


def _finite_by_member(tree: Any) -> np.ndarray:
    rows = (np.isfinite(leaf).reshape(len(leaf), -1) for leaf in jax.tree.leaves(tree))
    return np.all([each.all(axis=1) for each in rows], axis=0)
