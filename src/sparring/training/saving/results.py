"""What a finished run leaves for people to read: summary.json, and a search's schedule.yaml."""

import importlib.metadata
import platform
from typing import Any

from sparring.config.schema import PopulationConfig, RunConfig, config_yaml
from sparring.core.errors import DamagedFileError
from sparring.evolve.lineage import Record, schedule_of
from sparring.store.atomic import write_atomic
from sparring.store.damage import reading
from sparring.store.documents import write_json
from sparring.training.budget import Clock
from sparring.training.run import Run

_LIBRARIES = ("sparring", "jax", "jaxlib", "equinox", "optax", "numpy", "pgx")


def write_results(run: Run, clock: Clock) -> None:
    assert run.champion is not None
    champion = run.matchmaker.roster.meta(run.champion)
    if run.evaluator.champion:
        champion |= run.evaluator.champion.details
    if run.config.population.search:
        try:
            replay = _replay(run, champion, clock)
            write_atomic(run.folder.schedule, config_yaml(replay).encode())
        except DamagedFileError as error:
            run.observer.noted(f"{error} Without it, schedule.yaml is not written.")
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    summary = {
        "env": run.config.env.id,
        "seed": run.config.seed,
        "steps": clock.steps,
        **({"partner_steps": clock.rota.partner_steps} if clock.rota else {}),
        "rounds": clock.round,
        "train_seconds": clock.seconds,
        "compile_seconds": clock.compile_seconds,
        "champion": run.champion,
        "champion_details": champion,
        "rated": run.config.eval.model_dump(include={"greedy", "opening_moves"}),
        "anchor_steps": run.evaluator.ladder.anchor_steps,
        "snapshots": len(run.matchmaker.roster),
        "versions": {"python": platform.python_version(), **versions},
    }
    write_json(run.folder.summary, "summary", summary)


def _replay(run: Run, champion: dict[str, Any], clock: Clock) -> RunConfig:
    """The config of one member with the champion's settings and its share of the steps."""
    config = run.config
    with reading(run.lineage.path):
        records = [Record(**line) for line in run.lineage.read()]
    schedule = schedule_of(records, champion["member"], champion["steps"], clock.steps)
    changes = {
        "population": PopulationConfig(),
        "schedule": schedule.points,
        "steps": clock.steps // config.population.size,
        "minutes": None,
    }
    return config.model_copy(update=changes)
