"""`train` and `resume`: which folders, and which of them train together."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from sparring.config.defaults.named_agents import including_more
from sparring.config.placement import devices_wanted
from sparring.config.reading import Layer, read_value
from sparring.config.relocation import config_layer, require_code
from sparring.config.resolve import Factory, Resolved, resolve
from sparring.config.schema import Minutes, Steps
from sparring.core.errors import UsageError
from sparring.runs.agent_names import names_run, split_name
from sparring.runs.checkpoints import Checkpoints
from sparring.runs.clock import Unit, in_units
from sparring.runs.folder import RunFolder, unused_folder
from sparring.training.device.placement import claim_cores
from sparring.training.distributed import Leader
from sparring.training.inputs import RunInputs
from sparring.training.monitoring.events import Observer
from sparring.training.saving.recovery import from_the_same_round
from sparring.training.session import Session

MOST_SEEDS = 256


def train(
    layers: Sequence[Layer],
    factory: Factory | None,
    out: Path | None,
    seeds: Sequence[int] | None,
    force: bool,
    observer: Observer,
    leader: Leader | None = None,
) -> list[Path]:
    """Train to the end of the budget. Returns the run folders, one for each seed."""
    if seeds is not None and not (0 < len(seeds) <= MOST_SEEDS and len(set(seeds)) == len(seeds)):
        raise UsageError(f"Give from 1 to {MOST_SEEDS} seeds, each once.")
    if out is not None:
        RunFolder(out).require_free(force)
    claim_cores(devices_wanted(layers))
    resolved = resolve(layers, factory, seeds=len(seeds) if seeds else 1)
    root = RunFolder(out or unused_folder(resolved.config.env.id))
    folders = {resolved.config.seed: root}
    if seeds is not None:
        folders = {seed: RunFolder(root.path / f"seed-{seed}") for seed in sorted(seeds)}
    session = Session(resolved, folders, root.path, observer, leader)
    run_inputs = RunInputs.read(resolved.config, session.policy_spec, observer.noted)
    replaced = [root, *root.seeds()]
    kept = {root.path, *(folder.path for folder in folders.values())}
    _require_sources_kept(resolved, replaced)

    written = {each.path: each for each in (*replaced, *folders.values())}.values()
    for folder in written:  # before a lock file is made in any of them
        folder.require_free(force)
    with contextlib.ExitStack() as locks:
        for folder in written:
            locks.enter_context(folder.locked())
            folder.require_free(force)
        for folder in replaced:
            folder.delete_run()
            if folder.path not in kept:
                folder.remove_if_bare()
        session.write_configs()
        session.begin(run_inputs)
    return [folder.path for folder in folders.values()]


def resume(
    path: Path,
    changes: Layer,
    factory: Factory | None,
    observer: Observer,
    leader: Leader | None = None,
) -> list[Path]:
    """Finish the budget, to which `changes` may add. They may also set `placement`, and name more
    agents in `league.include`.
    """
    steps = read_value(Steps | None, "steps", changes)
    minutes = read_value(Minutes | None, "minutes", changes)
    if steps and minutes:
        raise UsageError("Add to the budget in steps or in minutes, not both.")
    extension = in_units(steps, minutes) if steps or minutes else None
    root = RunFolder(path)
    folders = [root] if root.is_run else root.seeds() or [root]
    with contextlib.ExitStack() as locks:
        for folder in folders:
            folder.require_run()
            locks.enter_context(folder.locked())
        changes = changes.without("steps", "minutes")
        _resume(folders, root.path, changes, extension, factory, observer, leader)
    return [folder.path for folder in folders]


def _resume(
    folders: list[RunFolder],
    root: Path,
    changes: Layer,
    extension: tuple[Unit, float] | None,
    factory: Factory | None,
    observer: Observer,
    leader: Leader | None,
) -> None:
    stored = [config_layer(folder.config) for folder in folders]
    for folder, layer in zip(folders, stored, strict=True):
        require_code(folder, layer.without("env") if factory else layer)
    claim_cores(devices_wanted([stored[0], changes]))
    resolved = [
        resolve([layer, including_more(layer, changes)], factory, resuming=True) for layer in stored
    ]
    seeds = [each.config.seed for each in resolved]
    stores = [Checkpoints(folder.checkpoints) for folder in folders]
    found = [store.readable(observer.noted) for store in stores]
    candidates = from_the_same_round(found)
    not_started = all(each.round == 0 for own in found for each in own) and not all(found)

    alike = all(
        each.config.model_copy(update={"seed": seeds[0]}) == resolved[0].config for each in resolved
    )
    saved_together = all(own[0].meta["together"] == seeds for own in found if own)
    if len(folders) > 1 and not (alike and saved_together and (candidates or not_started)):
        for folder in folders:  # one of them has been resumed or edited on its own
            _resume([folder], root, changes, extension, factory, observer, leader)
        return
    session = Session(resolved[0], dict(zip(seeds, folders, strict=True)), root, observer, leader)
    if candidates:
        session.resume(stores, candidates, extension)
    elif any(folder.summary.exists() or folder.metrics.exists() for folder in folders):
        raise UsageError(f"{folders[0].checkpoints} holds no checkpoint, so the run cannot resume.")
    elif root != folders[0].path and len(folders) < len(folders[0].seeds_asked_for()):
        raise UsageError(
            f"{root} was stopped before all its seeds were set up. Train with --force."
        )
    elif changes.has("league.include"):
        raise UsageError(f"{root} has not started. Give league.include to `sparring train`.")
    else:
        session.begin(
            RunInputs.read(resolved[0].config, session.policy_spec, observer.noted), extension
        )


def _require_sources_kept(resolved: Resolved, replaced: list[RunFolder]) -> None:
    config = resolved.config
    to_delete = {folder.path.resolve() for folder in replaced}
    for name in (config.init_from, *config.league.include, *config.eval.against):
        if name and names_run(name) and split_name(name)[0].path.resolve() in to_delete:
            raise UsageError(
                f"This run reads {name}, which --force would delete. Choose another --out."
            )
