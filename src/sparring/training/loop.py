"""The loop. A round: evolve, draw opponents, train, record, evaluate, snapshot, checkpoint.

It drives one run, or several seeds whose members lie side by side in one engine.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from sparring.agents.weights import Arrays, select, stack
from sparring.judge.arena import Arena
from sparring.training.budget import Clock
from sparring.training.engine import Engine
from sparring.training.events import Observer, Progress
from sparring.training.keeper import Keeper
from sparring.training.run import Run

_CHECKPOINT_SHARE = 0.02  # of the time, at most
_MOST_RESERVED = 0.1  # of a time budget, for the final evaluation


class Loop:
    def __init__(
        self,
        runs: list[Run],
        keepers: list[Keeper],
        engine: Engine,
        arena: Arena,
        clock: Clock,
        observer: Observer,
    ) -> None:
        self._runs, self._keepers, self._engine, self._arena = runs, keepers, engine, arena
        self._clock, self._observer = clock, observer
        self._config = runs[0].config
        self._policies: Arrays = {}
        self._seconds_per_update: float | None = None
        self._last_tick = self._next_checkpoint = 0.0

    def begin(self, given: Arrays) -> None:
        """Make fresh members, who start from the `given` weights if there are any."""
        self._engine.start(keys=self._keys("start"), offered=self._offered(), given=given)
        self._policies = self._engine.policies()
        for run, part in self._parts():
            run.begin(select(self._policies, part), self._clock)

    def load(self, members: list[Arrays]) -> None:
        self._engine.load(state=_joined(members))
        if self._arena.venue.is_hosted:  # a Python game cannot be saved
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
        for run, part in self._parts():
            run.crown(select(self._policies, part), self._clock)
        self._clock.close()
        self.save(finished=True)

    def save(self, finished: bool) -> None:
        started = self._tick()
        state = self._engine.state()
        together = [run.config.seed for run in self._runs]
        for keeper, (_, part) in zip(self._keepers, self._parts(), strict=True):
            members, policies = select(state, part), select(self._policies, part)
            keeper.save(members, policies, self._clock, finished=finished, together=together)
        self._next_checkpoint = started + (self._tick() - started) / _CHECKPOINT_SHARE

    def _play_round(self, updates: int) -> None:
        clock, started = self._clock, self._tick()
        self._evolve()
        report = self._engine.train(
            keys=self._keys("train"),
            hyper=_joined([run.population.hyper(clock.progress) for run in self._runs]),
            progress_per_update=np.array(
                clock.progress_per_update(self._config.steps_per_update, self._seconds_per_update)
            ),
            updates=np.array(updates),
            **self._draw_opponents(),
        )
        self._policies = self._engine.policies()
        clock.round += 1
        clock.steps += updates * self._config.steps_per_update
        self._seconds_per_update = (self._tick() - started) / updates

        speed, is_last = clock.steps / clock.seconds, self._updates_left() == 0
        for run, part in self._parts():
            own = jax.tree.map(lambda leaf, part=part: leaf[part], report)
            run.close_round(own, select(self._policies, part), clock, speed, is_last)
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
                [member for run in self._runs for member in run.status()],
            )
        )

    def _evolve(self) -> None:
        diverged = np.concatenate([run.population.diverged for run in self._runs])
        parents = np.concatenate([run.evolve(self._clock) + at.start for run, at in self._parts()])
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
        slots, bots = [], []
        for run in self._runs:
            run.matchmaker.draw(self._clock.round)
            ids, positions = np.unique(run.matchmaker.occupants, return_inverse=True)
            slots.append(len(weights) + positions.reshape(run.matchmaker.occupants.shape))
            weights += map(run.matchmaker.weights, ids.tolist())
            bots += map(self._arena.venue.bot_number, map(run.matchmaker.source, ids.tolist()))
        seated = np.concatenate(slots)
        return {
            "offered": self._offered(),
            "slots": seated,
            "bots": np.array(bots, int)[seated],
            "snapshots": stack(weights) if weights else {},
        }

    def _updates_left(self) -> int:
        seconds_per_game = self._arena.seconds / max(self._arena.games, 1)
        final = seconds_per_game * sum(run.games_in_final() for run in self._runs)
        reserve = min(final, _MOST_RESERVED * self._clock.budget)
        steps = self._config.steps_per_update
        return self._clock.updates_left(steps, self._seconds_per_update, reserve)

    def _tick(self) -> float:
        """Bring the run's time up to date."""
        now = time.perf_counter()
        self._clock.seconds += now - self._last_tick if self._last_tick else 0
        self._last_tick = now
        return now

    def _parts(self) -> Iterator[tuple[Run, slice]]:
        size = self._config.population.size
        for index, run in enumerate(self._runs):
            yield run, slice(index * size, (index + 1) * size)

    def _keys(self, purpose: str) -> np.ndarray:
        return np.concatenate([run.keys(purpose, self._clock.round) for run in self._runs])

    def _offered(self) -> np.ndarray:
        return np.concatenate([run.matchmaker.offered for run in self._runs])


def _joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
