"""What a finished run leaves for people to read: summary.json, and a search's schedule.yaml."""

import importlib.metadata
import platform
from collections.abc import Callable
from typing import Any

from sparring.config.schema import PopulationConfig, RunConfig, config_yaml
from sparring.core.errors import DamagedFileError
from sparring.evolve.lineage import Record, schedule_of
from sparring.runs.folder import RunFolder
from sparring.store.atomic import remove, write_atomic
from sparring.store.damage import reading
from sparring.store.documents import write_json
from sparring.store.lines import Lines
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.saving.checkpointer import LoopState

_LIBRARIES = ("sparring", "jax", "jaxlib", "equinox", "optax", "numpy", "pgx")


def write_summary(
    config: RunConfig,
    folder: RunFolder,
    state: LoopState,
    matchmaker: Matchmaker,
    champion: dict[str, Any],
    anchor_steps: list[int],
) -> None:
    """A run's last write, after which it counts as finished."""
    clock, schedule = state.clock, state.partner_schedule
    others = "exploiter_steps" if config.exploiters.count else "partner_steps"
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    summary = {
        "env": config.env.id,
        "seed": config.seed,
        "steps": clock.steps,
        **({others: schedule.partner_steps} if schedule else {}),
        "rounds": clock.round,
        "train_seconds": clock.seconds,
        "compile_seconds": clock.compile_seconds,
        "champion": matchmaker.champion,
        "champion_details": champion,
        "rated": config.eval.model_dump(include={"greedy", "opening_moves"}),
        "anchor_steps": anchor_steps,
        "snapshots": len(matchmaker.roster),
        "versions": {"python": platform.python_version(), **versions},
    }
    write_json(folder.summary, "summary", summary)
    remove(folder.latest)


def write_schedule(
    config: RunConfig,
    folder: RunFolder,
    champion: dict[str, Any],
    steps: int,
    warn: Callable[[str], None],
) -> None:
    """The config of one member with the champion's settings and its share of the steps."""
    try:
        with reading(folder.lineage):
            records = [Record(**line) for line in Lines(folder.lineage, "lineage").read()]
        schedule = schedule_of(records, champion["member"], champion["steps"], steps)
    except DamagedFileError as error:
        warn(f"{error} Without it, schedule.yaml is not written.")
        return
    changes = {
        "population": PopulationConfig(),
        "schedule": schedule.points,
        "steps": steps // config.population.size,
        "minutes": None,
    }
    write_atomic(folder.schedule, config_yaml(config.model_copy(update=changes)).encode())
