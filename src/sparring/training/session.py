"""Starting and resuming runs: check everything, take the folders, compile, and hand to the loop."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sparring.agents.weights import Blueprint, check_fit, unnest
from sparring.core.errors import GameError, TrainingError, command
from sparring.judge.arena import LANES, RANDOM, Arena
from sparring.store.atomic import write_atomic
from sparring.training.budget import Clock, Unit, in_units
from sparring.training.checkpoints import Checkpoint, Checkpoints
from sparring.training.config import RunConfig, config_yaml
from sparring.training.distributed import Leader
from sparring.training.engine import Engine, open_venue
from sparring.training.events import Observer, Opening
from sparring.training.folder import RunFolder
from sparring.training.game_record import record_game, require_same_game
from sparring.training.imports import Imports
from sparring.training.interrupts import Interrupted, deferred_signals
from sparring.training.keeper import Keeper
from sparring.training.loop import Loop
from sparring.training.memory import require_memory
from sparring.training.placement import make_mesh
from sparring.training.portable import files_named_in
from sparring.training.recovery import Candidates, restore_best
from sparring.training.relocation import remember_files
from sparring.training.resolve import Resolved
from sparring.training.run import Run
from sparring.training.tensorboard import Charted


class Session:
    """Runs that train side by side in one compiled program. They differ only in their seeds."""

    def __init__(
        self,
        resolved: Resolved,
        folders: dict[int, RunFolder],
        root: Path,
        observer: Observer,
        leader: Leader | None = None,
    ) -> None:
        config, env = resolved
        self._config, self._leader = config, leader
        self._folders, self._root = folders, root
        self._observer = Charted(observer) if config.tensorboard else observer
        self._members = config.population.size * len(folders)
        self._mesh = make_mesh(config.placement.devices, self._members, config.rollout.envs)
        require_memory(config, env, self._mesh, self._members)
        self.blueprint = Blueprint(spec=env.spec, network=config.network)
        self._venue = open_venue(config, env, self._mesh)
        # Each device has workers of its own, and one match should keep them all busy.
        sharers = self._venue.devices if self._venue.is_hosted else 1
        self._arena = Arena(
            self._venue,
            self._mesh.local_devices,
            lanes=-(-min(LANES, config.eval.games) // sharers),
            opening_moves=config.eval.opening_moves,
            max_steps=config.eval.max_steps,
        )

    def write_configs(self) -> None:
        with _faults(self._root, "Once that is mended, train again with --force."):
            for seed, folder in self._folders.items():
                folder.create(list(self._folders))
                write_atomic(folder.config, config_yaml(self._config_of(seed)).encode())

    def begin(self, imports: Imports, extension: tuple[Unit, float] | None = None) -> None:
        unit, budget = in_units(self._config.steps, self._config.minutes)
        clock = Clock(unit=unit, budget=budget)
        if extension:
            clock.extend(*extension)
        with _faults(self._root), self._venue, deferred_signals() as signals:
            self._announce(None)
            if doubt := self._venue.doubt:
                self._observer.noted(doubt)
            runs, keepers = self._open([Checkpoints(f.checkpoints) for f in self._folders.values()])
            for run, keeper in zip(runs, keepers, strict=True):
                keeper.clear()
                run.examiner.meet(imports.rivals)
                for name, weights in imports.included.items():
                    run.matchmaker.include(weights, name)
            self._record(at_start=True)
            loop = self._compile(runs, keepers, clock, [])
            loop.begin(imports.start, imports.experience)
            self._train(loop, signals)
            self._record()

    def resume(
        self,
        stores: list[Checkpoints],
        candidates: Candidates,
        extension: tuple[Unit, float] | None,
    ) -> None:
        with _faults(self._root), self._venue, deferred_signals() as signals:
            runs, keepers = self._open(stores)
            checkpoints, whole = restore_best(runs, keepers, candidates, self._observer)
            require_same_game(self._folders.values(), self._config.env, self._venue.game)
            clock = Clock(**checkpoints[0].meta["clock"])
            finished = whole and all(each.meta["finished"] for each in checkpoints)
            if extension:
                clock.extend(*extension)
            elif finished and all(each.is_finished for each in self._folders.values()):
                self._observer.noted("The budget is spent. Add to it with --steps or --minutes.")
                self._record()
                return
            self._announce(clock.steps)
            self._record(at_start=True)
            loop = self._compile(runs, keepers, clock, checkpoints)
            for keeper, checkpoint in zip(keepers, checkpoints, strict=True):
                keeper.roll_back(checkpoint)
            loop.load([unnest(each.arrays, "members") for each in checkpoints])
            if finished and not extension:
                loop.save(finished=True)  # it was stopped while it wrote its results
            else:
                self._train(loop, signals)
            self._record()

    def _record(self, *, at_start: bool = False) -> None:
        """What later commands need to find the game again, and to know it for the same."""
        for folder in self._folders.values():
            remember_files(folder, files_named_in(self._config))
        record_game(self._folders.values(), self._config.env, self._venue.game, at_start=at_start)

    def _config_of(self, seed: int) -> RunConfig:
        return self._config.model_copy(update={"seed": seed})

    def _open(self, stores: list[Checkpoints]) -> tuple[list[Run], list[Keeper]]:
        runs = [
            Run(self._config_of(seed), folder, self._arena, self._observer)
            for seed, folder in self._folders.items()
        ]
        return runs, list(map(Keeper, runs, stores))

    def _announce(self, resumed_at: int | None) -> None:
        devices = self._mesh.devices.ravel()
        self._observer.opened(
            Opening(
                self._config,
                self._venue.spec,
                [folder.path for folder in self._folders.values()],
                len(devices),
                devices[0].platform,
                len({device.process_index for device in devices}),
                resumed_at,
            )
        )

    def _compile(
        self,
        runs: list[Run],
        keepers: list[Keeper],
        clock: Clock,
        checkpoints: Sequence[Checkpoint],
    ) -> Loop:
        started = time.perf_counter()
        engine = Engine(self._config, self._venue, self._mesh, self._members)
        if self._leader:
            spec = self._venue.spec
            engine = self._leader.share(engine, self._config, spec, self._members, self._root)
        for checkpoint in checkpoints:
            members = unnest(checkpoint.arrays, "members")
            check_fit(engine.template(self._config.population.size), members, checkpoint.path)
        with ThreadPoolExecutor() as threads:
            compiling = engine.compile(threads)
            others = [RANDOM, *runs[0].examiner.rivals.values(), *runs[0].partners.bots]
            self._arena.prepare(self.blueprint, others)
            for future in compiling:
                future.result()
        clock.compile_seconds += time.perf_counter() - started
        return Loop(runs, keepers, engine, self._arena, clock, self._observer)

    def _train(self, loop: Loop, signals: list[int]) -> None:
        elsewhere = self._leader.signals if self._leader else []
        loop.train(should_stop=lambda: bool(signals or elsewhere))
        if received := signals or elsewhere:  # in the last round too, to end a sweep
            raise Interrupted(received[0], self._root)


@contextlib.contextmanager
def _faults(folder: Path, mend: str | None = None) -> Iterator[None]:
    resume = f"The last checkpoint is kept. Once that is mended, run: {command('resume', folder)}"
    try:
        yield
    except GameError as error:
        if not any(folder.glob("**/checkpoints/*")):
            resume = "Nothing was trained. Once that is mended, train again with --force."
        raise GameError(f"{error}\n{resume}") from None
    except OSError as error:
        cause = f"Cannot write {error.filename or folder}: {error.strerror or error}."
        raise TrainingError(f"{cause} {mend or resume}") from error
