"""Starting and resuming runs: check everything, take the folders, compile, and run the loop."""

import contextlib
import functools
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sparring.agents.weights import Arrays, PolicySpec, check_fit, unnest
from sparring.config.placement import PlacementConfig
from sparring.config.reading import build
from sparring.config.relocation import config_layer, files_named_in, remember_files
from sparring.config.resolve import Resolved
from sparring.config.schema import RunConfig, config_yaml
from sparring.core.cores import core_count
from sparring.core.errors import GameError, TrainingError, UsageError, command
from sparring.envs.checking.report import check_before_training
from sparring.envs.config import EnvConfig
from sparring.evaluation.arena import MATCH_ENVS, Arena
from sparring.players import RANDOM
from sparring.runs.agent_names import names_bot
from sparring.runs.checkpoints import Checkpoint, Checkpoints
from sparring.runs.clock import Clock, Unit, in_units
from sparring.runs.folder import RunFolder
from sparring.runs.game_record import record_game, require_same_game
from sparring.store.atomic import write_atomic
from sparring.store.damage import reading
from sparring.training.device.engine import Engine, concatenate, open_runtime
from sparring.training.device.learner_check import check_learner
from sparring.training.device.memory_estimate import require_memory
from sparring.training.device.placement import ENVS, make_mesh, unused_gpu_warning
from sparring.training.distributed import Leader
from sparring.training.inputs import Included, RunInputs, read_included
from sparring.training.interrupts import Interrupted, deferred_signals
from sparring.training.loop import Loop
from sparring.training.monitoring.events import Observer, Opening
from sparring.training.monitoring.tensorboard import TensorBoardWriter
from sparring.training.opponents.schedule import TurnSchedule
from sparring.training.opponents.turns import Turns
from sparring.training.saving.recovery import Candidates, restore_best
from sparring.training.seed_run import SeedRun

_COMPILER_CORES = 2  # that compiling the training program keeps busy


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
        self._observer = TensorBoardWriter(observer) if config.tensorboard else observer
        self._game_warnings = check_before_training(env)
        self._members = config.population.size * len(folders)
        self._mesh = make_mesh(config.placement.devices, self._members, config.rollout.envs)
        require_memory(config, env, self._mesh, self._members)
        self.policy_spec = PolicySpec(spec=env.spec, network=config.network)
        self._runtime = open_runtime(config, env, self._mesh)
        check_learner(config, self._runtime, self._mesh.shape[ENVS])
        # Each device has workers of its own, and one match should keep them all busy.
        sharers = self._runtime.worker_groups
        self._arena = Arena(
            self._runtime,
            self._mesh.local_devices,
            num_envs=-(-min(MATCH_ENVS, config.eval.games) // sharers),
            opening_moves=config.eval.opening_moves,
            max_steps=config.eval.max_steps,
        )

    def write_configs(self) -> None:
        with _explaining_errors(self._root, "Fix that, then train again with --force."):
            for seed, folder in self._folders.items():
                folder.create(list(self._folders))
                write_atomic(folder.config, config_yaml(self._config_of(seed)).encode())

    def begin(self, run_inputs: RunInputs, extension: tuple[Unit, float] | None = None) -> None:
        unit, budget = in_units(self._config.steps, self._config.minutes)
        clock = Clock(unit=unit, budget=budget)
        if extension:
            clock.extend(*extension)
        schedule = TurnSchedule.plan(trainees) if (trainees := self._config.trainees) else None
        with _explaining_errors(self._root), self._runtime, deferred_signals() as signals:
            self._announce(None)
            for warning in filter(None, [self._runtime.spec_warning, *self._game_warnings]):
                self._observer.noted(warning)
            runs = self._open([Checkpoints(each.checkpoints) for each in self._folders.values()])
            for run in runs:
                run.checkpointer.clear()
                run.evaluator.rivals = dict(run_inputs.rivals)
                run.matchmaker.include_all(*run_inputs.included)
            self._record_game(at_start=True)
            loop = self._compile(runs, clock, schedule, [])
            loop.begin(run_inputs.start, run_inputs.experience)
            self._train(loop, signals)
            self._record_game()

    def resume(
        self,
        stores: list[Checkpoints],
        candidates: Candidates,
        extension: tuple[Unit, float] | None,
    ) -> None:
        with _explaining_errors(self._root), self._runtime, deferred_signals() as signals:
            runs = self._open(stores)
            checkpointers = [run.checkpointer for run in runs]
            checkpoints, intact = restore_best(checkpointers, candidates, self._observer.noted)
            require_same_game(self._folders.values(), self._config.env, self._runtime.game)
            clock, schedule = _resumed_budget(checkpoints[0], extension)
            finished = intact and not extension and all(c.meta["finished"] for c in checkpoints)
            newcomers = self._read_newcomers(checkpointers[0].newly_included, finished)
            if finished and all(each.is_finished for each in self._folders.values()):
                self._observer.noted("The budget is spent. Add to it with --steps or --minutes.")
                self._record_game()
                return
            self._announce(clock.steps)
            self._record_game(at_start=True)
            loop = self._compile(runs, clock, schedule, checkpoints)
            for checkpointer, checkpoint in zip(checkpointers, checkpoints, strict=True):
                checkpointer.roll_back(checkpoint)
            if newcomers.agents:
                self._include(runs, newcomers)
                loop.load_learners(_joined(checkpoints, "members"))
            else:
                loop.load(_joined(checkpoints, "members"))
            if finished:
                loop.save(finished=True)  # it was stopped while it wrote its results
            else:
                self._train(loop, signals)
            self._record_game()

    def _read_newcomers(self, names: Sequence[str], finished: bool) -> Included:
        if names and finished:
            raise UsageError(
                f"The budget is spent, so {', '.join(names)} would never be played. "
                "Add to it with --steps or --minutes."
            )
        return read_included(names, self.policy_spec)

    def _include(self, runs: list[SeedRun], newcomers: Included) -> None:
        """The config is written first. If no checkpoint follows, they are read again next time."""
        for name, weights in newcomers.agents.items():
            is_known = not names_bot(name) and runs[0].matchmaker.has_included(weights)
            self._observer.noted(
                f"{name} joins the league" + ", which has this very agent already" * is_known + "."
            )
        for run in runs:
            config = _with_stored_placement(run.config, run.folder)
            write_atomic(run.folder.config, config_yaml(config).encode())
            run.matchmaker.include_all(*newcomers)

    def _record_game(self, *, at_start: bool = False) -> None:
        """What later commands need to find the game again, and to notice that it has changed."""
        for folder in self._folders.values():
            remember_files(folder, files_named_in(self._config))
        record_game(self._folders.values(), self._config.env, self._runtime.game, at_start=at_start)

    def _config_of(self, seed: int) -> RunConfig:
        return self._config.model_copy(update={"seed": seed})

    def _open(self, stores: list[Checkpoints]) -> list[SeedRun]:
        return [
            SeedRun(self._config_of(seed), folder, stores[at], at, self._arena, self._observer)
            for at, (seed, folder) in enumerate(self._folders.items())
        ]

    def _announce(self, resumed_at: int | None) -> None:
        devices = self._mesh.devices.ravel()
        self._observer.opened(
            Opening(
                self._config,
                self._runtime.spec,
                [folder.path for folder in self._folders.values()],
                len(devices),
                devices[0].platform,
                len({device.process_index for device in devices}),
                resumed_at,
                devices[0].device_kind,
            )
        )
        if warning := unused_gpu_warning():
            self._observer.noted(warning)

    def _compile(
        self,
        runs: list[SeedRun],
        clock: Clock,
        schedule: TurnSchedule | None,
        checkpoints: Sequence[Checkpoint],
    ) -> Loop:
        started = time.perf_counter()
        engine = Engine(self._config, self._runtime, self._mesh, self._members)
        if self._leader:
            spec = self._runtime.spec
            engine = self._leader.share(engine, self._config, spec, self._members, self._root)
        for checkpoint in checkpoints:
            members = unnest(checkpoint.arrays, "members")
            template = engine.template(self._config.population.size)
            if runs[0].checkpointer.newly_included:  # the games start again
                template = template._replace(games=None)
            check_fit(template, members, checkpoint.path)
        others = [RANDOM, *runs[0].evaluator.rivals.values(), *runs[0].partners.bots]
        compile_matches = functools.partial(self._arena.prepare, self.policy_spec, others)
        has_spare_cores = core_count() > _COMPILER_CORES
        with ThreadPoolExecutor() as threads:
            compiling = engine.compile(threads)
            if has_spare_cores:
                compile_matches()
            for future in compiling:
                future.result()
        clock.compile_seconds += time.perf_counter() - started
        suspended = _joined(checkpoints, "suspended") if checkpoints else {}
        exploiters = [run.exploiters for run in runs]
        turns = Turns([run.matchmaker for run in runs], exploiters, schedule, suspended)
        later = None if has_spare_cores else compile_matches
        return Loop(runs, engine, self._arena, clock, turns, self._observer, later)

    def _train(self, loop: Loop, signals: list[int]) -> None:
        elsewhere = self._leader.signals if self._leader else []
        loop.train(should_stop=lambda: bool(signals or elsewhere))
        if received := signals or elsewhere:  # in the last round too, to end a sweep
            raise Interrupted(received[0], self._root)


def _with_stored_placement(config: RunConfig, folder: RunFolder) -> RunConfig:
    """The devices, workers and timeout that `resume` is given hold only for that command."""
    stored = config_layer(folder.config)
    machine = build(EnvConfig, stored.section("env")).model_dump(include={"workers", "timeout"})
    placement = build(PlacementConfig, stored.section("placement"))
    env = config.env.model_copy(update=machine)
    return config.model_copy(update={"env": env, "placement": placement})


def _resumed_budget(
    checkpoint: Checkpoint, extension: tuple[Unit, float] | None
) -> tuple[Clock, TurnSchedule | None]:
    with reading(checkpoint.path):
        clock, stored = Clock(**checkpoint.meta["clock"]), checkpoint.meta["partner_schedule"]
        schedule = TurnSchedule(**stored) if stored else None
    if extension:
        before = clock.progress
        clock.extend(*extension)
        if schedule:
            schedule.extend(before, clock.progress)
    return clock, schedule


def _joined(checkpoints: Sequence[Checkpoint], part: str) -> Arrays:
    return concatenate([unnest(each.arrays, part) for each in checkpoints])


@contextlib.contextmanager
def _explaining_errors(folder: Path, remedy: str | None = None) -> Iterator[None]:
    resume = f"The last checkpoint is kept. Fix the cause, then run: {command('resume', folder)}"
    try:
        yield
    except GameError as error:
        if not any(folder.glob("**/checkpoints/*")):
            resume = "Nothing was trained. Fix the cause, then train again with --force."
        raise GameError(f"{error}\n{resume}") from None
    except OSError as error:
        cause = f"Cannot write {error.filename or folder}: {error.strerror or error}."
        raise TrainingError(f"{cause} {remedy or resume}") from error
