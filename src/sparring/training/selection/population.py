"""A run's members: their settings, and who copies whom."""

from typing import Any

import jax
import numpy as np

from sparring.agents.keys import as_key, key_data
from sparring.agents.weights import Arrays, nest, unnest
from sparring.config.schema import RunConfig
from sparring.evolve.evolver import Evolver
from sparring.evolve.lineage import Record
from sparring.evolve.registry import EVOLVERS
from sparring.evolve.schedule import Schedule
from sparring.runs.clock import Clock

_init = jax.jit(lambda evolver, key, size: evolver.init(as_key(key), size), static_argnums=2)


@jax.jit
def _step(evolver: Evolver, state: Any, settings: Any, fitness: Any, key: Any) -> Any:
    return evolver.step(state, settings, fitness, as_key(key))


class Population:
    def __init__(self, config: RunConfig) -> None:
        self._config, self.size = config, config.population.size
        self._schedule = Schedule(points=config.schedule) if config.schedule else None
        self._evolver = EVOLVERS[config.population.evolve](
            config.population.search, config.population.fraction
        )
        self._swarm: Arrays = {}
        self.searched: Arrays = {}
        self.fitness = np.full(self.size, np.nan, np.float32)  # from the latest evaluation
        self.diverged = np.zeros(self.size, bool)
        if config.population.search:
            key = key_data("first settings", config.seed)
            self._swarm, self.searched = jax.device_get(_init(self._evolver, key, self.size))
        if config.population.evolve != "none":
            self._propose(0)  # compiles it before the clock starts

    @property
    def healthy(self) -> list[int]:
        return np.flatnonzero(~self.diverged).tolist()

    @property
    def best(self) -> int:
        """The fittest member that has not diverged; the first of them before any evaluation."""
        healthy = self.healthy
        return healthy[np.nan_to_num(self.fitness[healthy], nan=-np.inf).argmax()]

    def hyper(self, progress: float) -> Arrays:
        """Every continuous setting, as one number a member."""
        fixed = self._config.learner.continuous() | {"progress": progress}
        fixed |= self._schedule.at(progress) if self._schedule else {}
        shared = {name: np.full(self.size, value, np.float32) for name, value in fixed.items()}
        return shared | self.searched

    def settings(self, member: int) -> dict[str, float]:
        # By way of text, so that 0.001 does not become 0.0010000000474974513.
        return {name: float(str(values[member])) for name, values in self.searched.items()}

    def evolves_after(self, round: int) -> bool:
        settings = self._config.population
        return settings.evolve != "none" and round > 0 and round % settings.interval == 0

    def first_records(self) -> list[Record]:
        everyone = np.arange(self.size)
        return self._records(0, 0, everyone, ["start"] * self.size) if self.searched else []

    def evolve(self, clock: Clock) -> tuple[np.ndarray, list[Record]]:
        """Each member's parent for the coming round, and the new lines of the lineage."""
        parents = everyone = np.arange(self.size)
        due = self.evolves_after(clock.round)
        if not due and not self.diverged.any():
            return parents, []
        if due:
            self._swarm, self.searched, parents = self._propose(clock.round)
        unreplaced = self.diverged & (parents == everyone)
        sources = np.where(unreplaced, self.best, everyone)
        self.searched = {name: values[sources] for name, values in self.searched.items()}
        parents = np.where(unreplaced, self.best, parents)
        reasons = np.where(self.diverged, "diverged", "evolved").tolist()
        records = self._records(clock.round, clock.steps, parents, reasons)
        self.fitness, self.diverged = self.fitness[parents], np.zeros(self.size, bool)
        return parents, records

    def state(self) -> tuple[Arrays, Any]:
        status = {"fitness": self.fitness, "diverged": self.diverged}
        return nest({"swarm": self._swarm, "searched": self.searched, "status": status}), None

    def restore(self, arrays: Arrays, meta: Any) -> None:
        self._swarm = {name: unnest(arrays, "swarm")[name] for name in self._swarm}
        self.searched = {name: unnest(arrays, "searched")[name] for name in self.searched}
        self.fitness[...], self.diverged[...] = arrays["status/fitness"], arrays["status/diverged"]

    def _propose(self, round: int) -> tuple[Arrays, Arrays, np.ndarray]:
        key = key_data("evolve", self._config.seed, round)
        return jax.device_get(_step(self._evolver, self._swarm, self.searched, self.fitness, key))

    def _records(self, round: int, steps: int, parents: np.ndarray, why: list[Any]) -> list[Record]:
        return [
            Record(
                round=round,
                steps=steps,
                member=member,
                parent=parent,
                reason=why[member] if member != parent or round == 0 else "kept",
                fitness=float(self.fitness[member]),
                settings=self.settings(member),
            )
            for member, parent in enumerate(parents.tolist())
        ]
