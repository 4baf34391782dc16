"""The two newest checkpoints of a run. The older is there in case the newer is damaged."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from sparring.agents.weights import Arrays
from sparring.core.errors import DamagedFileError
from sparring.core.settings import Count
from sparring.runs.clock import Clock
from sparring.runs.folder import CHECKPOINT_FILE
from sparring.runs.migration import from_version_1
from sparring.runs.replay_chunks import Chunks, chunks_in, with_empty_replay
from sparring.store.atomic import files_named, remove
from sparring.store.damage import reading
from sparring.store.tensors import read_tensors, read_version, write_tensors

KEPT = 2


class _Logs(BaseModel):
    metrics: Count
    lineage: Count


class _Ring(BaseModel):
    columns: dict[str, tuple[list[Count], str]]
    chunks: list[tuple[Count, Count, str]]


class _Meta(BaseModel):
    """The entries of every checkpoint. The run's parts check their own as they are restored."""

    clock: Clock
    snapshots: list[Count]
    champion: Count | None
    fixed: dict[str, Any]
    logs: _Logs
    finished: bool
    together: list[Count]
    replay: dict[str, _Ring] = {}


class Checkpoint(NamedTuple):
    path: Path
    arrays: Arrays
    meta: dict[str, Any]

    @property
    def round(self) -> int:
        return Clock(**self.meta["clock"]).round


def read_checkpoint(path: Path) -> Checkpoint:
    """In the current format, and without its replay."""
    arrays, meta = read_tensors(path, "checkpoint")
    with reading(path):
        if read_version(path, "checkpoint") == 1:
            arrays, meta = from_version_1(arrays, meta)
        _Meta.model_validate(meta)
    return Checkpoint(path, arrays, meta)


class _Needs(NamedTuple):
    """The other files that a checkpoint refers to."""

    snapshots: list[int]
    chunks: set[str]


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self._folder, self._chunks = folder, Chunks(folder / "replay")
        self._kept: dict[Path, _Needs] = {}

    def readable(self, warn: Callable[[str], None]) -> list[Checkpoint]:
        """Newest first. Empty if the run stopped before it wrote any."""
        found, without_replay, errors = [], [], []
        for path in reversed(self._paths()):
            try:
                _, arrays, meta = read_checkpoint(path)
                without_replay.append(Checkpoint(path, arrays, meta))
                with reading(path):
                    replay = self._chunks.read(meta.get("replay", {}))
                found.append(Checkpoint(path, arrays | replay, meta))
            except DamagedFileError as error:
                errors.append(str(error))
        if errors and not without_replay:
            raise DamagedFileError("\n".join([*errors, "No checkpoint is left to resume from."]))
        self._kept = {
            path: _Needs(meta["snapshots"], chunks_in(meta.get("replay", {})))
            for path, _, meta in found
        }
        loss = ""
        if without_replay and not found:  # they share a damaged chunk; the weights are still good
            path, arrays, meta = without_replay[0]
            with reading(path):
                found = [Checkpoint(path, with_empty_replay(arrays, meta["replay"]), meta)]
            self._kept = {path: _Needs(meta["snapshots"], set())}
            loss = " with an empty replay"
        for message in dict.fromkeys(errors):
            warn(f"{message} Resuming from {found[0].path.name}{loss}.")
        return found

    def roll_back(self, checkpoint: Checkpoint) -> None:
        self._keep([path for path in self._kept if path <= checkpoint.path])

    def write(self, round: int, arrays: Arrays, meta: dict[str, Any]) -> None:
        path = self._folder / f"round-{round:09d}.safetensors"
        arrays, replay = self._chunks.write(arrays, self._chunks_kept())
        write_tensors(path, "checkpoint", arrays, meta | ({"replay": replay} if replay else {}))
        self._kept[path] = _Needs(meta["snapshots"], chunks_in(replay))
        self._keep(sorted(self._kept)[-KEPT:])

    @property
    def snapshots_needed(self) -> set[int]:
        return {snapshot for needs in self._kept.values() for snapshot in needs.snapshots}

    def _paths(self) -> list[Path]:
        return files_named(self._folder, CHECKPOINT_FILE)

    def _keep(self, paths: list[Path]) -> None:
        self._kept = {path: self._kept[path] for path in paths}
        for path in reversed(self._paths()):
            if path not in self._kept:
                remove(path)
        self._chunks.keep_only(self._chunks_kept())

    def _chunks_kept(self) -> set[str]:
        return {chunk for needs in self._kept.values() for chunk in needs.chunks}
