"""`sparring.train` and `sparring.resume`. The command line shares the `*_folders` functions."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, overload

from sparring.config.reading import Layer, mapping_layer, read_value
from sparring.config.relocation import config_layer, with_network_of
from sparring.config.resolve import Factory, Source, source_layer
from sparring.config.schema import Seed
from sparring.core.errors import UsageError, require_types
from sparring.core.memory import explaining_exhaustion
from sparring.core.paths import user_folder
from sparring.players.agent import Agent
from sparring.runs.agent_names import read_agent, warn_of_outdated_levels
from sparring.runs.folder import RunFolder
from sparring.store.atomic import StrPath
from sparring.store.documents import read_json
from sparring.store.tensors import read_tensors
from sparring.training import launch
from sparring.training.distributed import Cluster, Leader, run_in_cluster
from sparring.training.monitoring.callbacks import Callback, calling, checked_callbacks
from sparring.training.monitoring.callbacks import Round as Round
from sparring.training.monitoring.progress import watching


@dataclasses.dataclass(frozen=True)
class Run(os.PathLike[str]):
    """A trained run. You can pass it wherever a run's folder or an agent's name is expected."""

    path: Path
    """The run's folder."""
    summary: dict[str, Any] = dataclasses.field(repr=False, compare=False)
    """The contents of its `summary.json`. If a callback stopped the run, it holds only `steps`,
    `rounds` and `"stopped": True`."""

    def agent(self, role: str | None = None) -> Agent:
        """Load the run's champion, or the latest agent of a run that was stopped."""
        require_types(str | None, "a role's name", role=role)
        saved = with_network_of(RunFolder(self.path), read_agent(self))
        return Agent(saved.policy_spec, saved.weights, role)

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)


@overload
def train(env: Source, *, seeds: None = None, cluster: None = None, **options: Any) -> Run: ...
@overload
def train(
    env: Source, *, seeds: Iterable[int], cluster: None = None, **options: Any
) -> list[Run]: ...
@overload
def train(env: Source, *, cluster: Cluster, **options: Any) -> Run | list[Run] | None: ...
def train(  # type: ignore[misc]
    env: Source,
    *,
    out: StrPath | None = None,
    steps: int | float | str | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    seeds: Iterable[int] | None = None,
    overrides: Mapping[str, Any] | None = None,
    init_from: StrPath | None = None,
    force: bool = False,
    progress: bool = True,
    callbacks: Iterable[Callback] | None = None,
    cluster: Cluster | None = None,
) -> Run | list[Run] | None:
    """Train an agent, as the `sparring train` command does.

    Ctrl-C raises `KeyboardInterrupt`, after a checkpoint has been written.

    Args:
        env: A game's name, a YAML config file, or a class or function that makes the game.
        out: The run's folder. The default is an unused folder in `runs/`.
        steps: The budget in steps, as a number or as text such as `"2M"`.
        minutes: The budget in minutes of training.
        seed: The seed of every random draw.
        seeds: Train one independent run for each of these seeds.
        overrides: Config keys and their values, such as `{"league.sampler": "pfsp"}`.
        init_from: An agent whose weights training starts from.
        force: Replace the run that is already in `out`.
        progress: Print progress to stderr.
        callbacks: Functions to call with a `Round` after each round. An exception in one is
            raised after a checkpoint has been written. In a cluster, only process 0 calls them.
        cluster: Train on several machines.

    Returns:
        The run, or a list of them if `seeds` is given. In a cluster, every process
            except process 0 returns None.
    """
    require_types(bool, "True or False", force=force, progress=progress)
    require_types(Cluster | None, "a sparring.Cluster", cluster=cluster)
    functions = checked_callbacks(callbacks)
    chosen = [
        mapping_layer({} if overrides is None else overrides),
        _given("sparring.train", steps=steps, minutes=minutes, seed=seed, init_from=init_from),
    ]
    paths = train_folders(env, chosen, out, seeds, force, cluster, progress, functions)
    if paths is None:
        return None
    runs = list(map(_run, paths))
    return runs[0] if seeds is None else runs


def resume(
    path: StrPath,
    *,
    steps: int | float | str | None = None,
    minutes: float | None = None,
    devices: int | str | None = None,
    include: Sequence[StrPath] | None = None,
    env: Factory | None = None,
    progress: bool = True,
    callbacks: Iterable[Callback] | None = None,
    cluster: Cluster | None = None,
) -> Run | list[Run] | None:
    """Continue a run from its last checkpoint, as the `sparring resume` command does.

    Args:
        path: The folder of a run, or of several seeds.
        steps: Steps to add to the budget.
        minutes: Minutes to add to the budget.
        devices: A new value for `placement.devices`.
        include: More agents for `league.include`, which the run then trains against.
        env: The function that makes the game, if the run was trained from one.
        progress: Print progress to stderr.
        callbacks: Functions to call with a `Round` after each round. An exception in one is
            raised after a checkpoint has been written. In a cluster, only process 0 calls them.
        cluster: Train on several machines.

    Returns:
        The run, or a list for a folder of seeds. In a cluster, every process except
            process 0 returns None.
    """
    require_types(bool, "True or False", progress=progress)
    require_types(Cluster | None, "a sparring.Cluster", cluster=cluster)
    if env is not None and not callable(env):
        raise UsageError("env must be the function that made the run's game. Or leave it out.")
    changes = _given(
        "sparring.resume",
        steps=steps,
        minutes=minutes,
        **{"placement.devices": devices, "league.include": include},
    )
    paths = resume_folders(path, changes, cluster, env, progress, checked_callbacks(callbacks))
    if paths is None:
        return None
    runs = list(map(_run, paths))
    return runs[0] if paths == [user_folder(path)] else runs


def train_folders(
    source: Source,
    chosen: Sequence[Layer],
    out: StrPath | None,
    seeds: Iterable[int] | None,
    force: bool,
    cluster: Cluster | None,
    progress: bool = True,
    callbacks: Sequence[Callback] = (),
) -> list[Path] | None:
    """The folder of each seed; None in every process of a cluster but process 0."""
    factory = source if callable(source) else None
    folder = None if out is None else user_folder(out)
    listed = None if seeds is None else _checked_seeds(seeds, chosen)

    def layers() -> list[Layer]:
        return [source_layer(source), *chosen]

    def work(leader: Leader | None) -> list[Path]:
        with calling(callbacks, observer) as caller:
            return launch.train(layers(), factory, folder, listed, force, caller, leader)

    with watching(progress) as observer, explaining_exhaustion():
        return run_in_cluster(cluster, work, layers, factory, observer)


def resume_folders(
    path: StrPath,
    changes: Layer,
    cluster: Cluster | None,
    factory: Factory | None = None,
    progress: bool = True,
    callbacks: Sequence[Callback] = (),
) -> list[Path] | None:
    def layers() -> list[Layer]:
        root = RunFolder(user_folder(path))
        return [config_layer((root.seeds() or [root])[0].config), changes]

    def work(leader: Leader | None) -> list[Path]:
        with calling(callbacks, observer) as caller:
            return launch.resume(user_folder(path), changes, factory, caller, leader)

    with watching(progress) as observer, explaining_exhaustion():
        paths = run_in_cluster(cluster, work, layers, factory, observer)
    for each in paths or ():
        warn_of_outdated_levels(RunFolder(each))
    return paths


def _checked_seeds(seeds: Iterable[int], chosen: Sequence[Layer]) -> tuple[int, ...]:
    """Reads just enough of a huge range for it to be refused."""
    if any(layer.has("seed") for layer in chosen):
        raise UsageError("Give one seed or several seeds, not both.")
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        raise UsageError(f"seeds must be a list or a range, such as range(5), not {seeds!r}.")
    listed = mapping_layer({"seeds": list(islice(seeds, launch.MOST_SEEDS + 1))}, "the seeds")
    return read_value(tuple[Seed, ...], "seeds", listed)


def _given(origin: str, **values: Any) -> Layer:
    return mapping_layer({key: value for key, value in values.items() if value is not None}, origin)


def _run(path: Path) -> Run:
    folder = RunFolder(path)
    if folder.is_finished:
        return Run(path, read_json(folder.summary, "summary"))
    latest = read_tensors(folder.latest, "snapshot")[1]
    return Run(path, {"steps": latest["steps"], "rounds": latest["round"], "stopped": True})
