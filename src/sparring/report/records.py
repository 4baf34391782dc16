"""A run's files, as the report reads them. The run may be training, so nothing locks or writes."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BaseModel, Field

from sparring.agents.saved import SavedAgent
from sparring.config.reading import build
from sparring.config.relocation import config_layer, relocated
from sparring.core.errors import UsageError
from sparring.core.settings import Count
from sparring.envs.config import EnvConfig
from sparring.evaluation.config import EvalConfig
from sparring.league.archive import Archive
from sparring.league.roster import Roster
from sparring.runs.agent_names import champion_of, game_title, published_roster
from sparring.runs.folder import RunFolder
from sparring.store.damage import reading
from sparring.store.lines import Lines
from sparring.store.tensors import read_meta

MOST_RUNS = 20

Line = dict[str, Any]
Curve = list[tuple[float, float]]  # (steps, value)


class _Origin(BaseModel):
    member: Count
    steps: Count


class _Result(BaseModel, strict=True, allow_inf_nan=False):
    games: Count = Field(gt=0)
    score: float | None
    mean_return: float | None = None


class _Exploiter(BaseModel, strict=True):
    exploits: str
    win_rate: float | None
    id: Count | None


class _Metrics(BaseModel, strict=True, allow_inf_nan=False):
    """What the report relies on in a line of metrics.jsonl."""

    steps: Count
    seconds: float = Field(ge=0)
    opponents: dict[Annotated[str, Field(pattern="^-?[0-9]{1,18}$")], _Result]
    rating: float | None = None
    fitness: float | None = None
    exploiter: _Exploiter = _Exploiter(exploits="", win_rate=None, id=None)


@dataclasses.dataclass(frozen=True)
class RunRecord:
    label: str  # short, for charts
    folder: RunFolder
    env: EnvConfig
    evaluation: EvalConfig
    settings: dict[str, Any]  # config.yaml by dotted key
    champion: int | None  # None while the run is unfinished
    best: SavedAgent  # the champion, or the best member at the last checkpoint
    best_details: dict[str, Any]
    roster: Roster
    metrics: list[Line]
    lineage: list[Line]

    @classmethod
    def read(cls, folder: RunFolder, label: str) -> Self:
        champion = champion_of(folder)  # first: a live run lists its champion before it names it
        archive = Archive(folder.league, cache=0)
        path = folder.latest if champion is None else archive.path(champion)
        best, details = SavedAgent.read(path), read_meta(path, "snapshot")
        layer = config_layer(folder.config)
        logs = (Lines(folder.metrics, "metrics"), Lines(folder.lineage, "lineage"))
        metrics, lineage = (log.read(live=True) if log.path.exists() else [] for log in logs)
        with reading(folder.metrics):
            for line in metrics:
                _Metrics.model_validate(line)
        with reading(path):
            _Origin.model_validate(details)
        return cls(
            label,
            folder,
            build(EnvConfig, layer.section("env")),
            build(EvalConfig, layer.section("eval")),
            _settings(folder.config),
            champion,
            best,
            details,
            published_roster(folder),
            metrics,
            lineage,
        )

    @property
    def game(self) -> str:
        return game_title(self.env)

    @property
    def best_title(self) -> str:
        return "the best member" if self.champion is None else "the champion"

    @property
    def main_metrics(self) -> list[Line]:
        """Without the rounds in which exploiters trained."""
        return [line for line in self.metrics if "exploiter" not in line]

    def latest(self, key: str) -> float:
        """The run's `steps` or `seconds` so far."""
        return self.metrics[-1][key] if self.metrics else 0

    def curve(self, key: str) -> Curve:
        return [(line["steps"], line[key]) for line in self.metrics if line.get(key) is not None]

    @property
    def included(self) -> dict[int, str]:
        """The name of each agent that came from `league.include`, by its id."""
        sources = {each: self.roster.meta(each).get("source") for each in self.roster.pinned}
        return relocated(self.folder, {each: name for each, name in sources.items() if name})


def read_runs(paths: Sequence[Path]) -> list[RunRecord]:
    """A folder of seeds stands for its runs, and a run that is named twice counts once."""
    folders: dict[Path, RunFolder] = {}
    for named in map(RunFolder, paths):
        for folder in [named] if named.is_run else named.seeds() or [named]:
            folder.require_run()
            folders.setdefault(folder.path.resolve(), folder)
    if len(folders) > MOST_RUNS:
        raise UsageError(
            f"That is {len(folders)} runs, and a report compares at most {MOST_RUNS}. Name fewer."
        )
    runs = list(map(RunRecord.read, folders.values(), _labels(list(folders))))
    for run in runs:
        if run.game != runs[0].game:
            raise UsageError(
                f"{run.folder.path} was trained on {run.game}, and {runs[0].folder.path} on "
                f"{runs[0].game}. Make a report for each game."
            )
    return runs


def dotted(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        name = f"{prefix}{key}"
        flat |= dotted(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def _settings(config: Path) -> dict[str, Any]:
    try:
        return dotted(yaml.safe_load(config.read_bytes()))
    except (yaml.YAMLError, ValueError):  # text that PyYAML takes for a date, say
        return dotted(next(filter(None, yaml.load_all(config.read_bytes(), yaml.BaseLoader))))


def _labels(paths: list[Path]) -> list[str]:
    """The fewest last parts of the paths that tell them apart."""
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return [str(Path(*path.parts[-depth:])) for path in paths]
