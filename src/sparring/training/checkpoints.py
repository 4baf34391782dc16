"""The two newest checkpoints of a run. The older is there in case the newer is damaged."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from sparring.agents.weights import Arrays
from sparring.core.errors import DamagedFileError
from sparring.store.tensors import read_tensors, write_tensors

KEPT = 2


class Checkpoint(NamedTuple):
    path: Path
    arrays: Arrays
    meta: dict[str, Any]

    @property
    def round(self) -> int:
        return self.meta["clock"]["round"]


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._needs: dict[Path, list[int]] = {}  # the snapshots that each kept file refers to

    def readable(self, warn: Callable[[str], None]) -> list[Checkpoint]:
        """Newest first. Empty if the run stopped before it wrote any."""
        found, faults = [], []
        for path in reversed(self._paths()):
            try:
                found.append(Checkpoint(path, *read_tensors(path, "checkpoint")))
            except DamagedFileError as error:
                faults.append(str(error))
        if faults and not found:
            raise DamagedFileError("\n".join([*faults, "No checkpoint is left to resume from."]))
        for fault in faults:
            warn(f"{fault} Resuming from {found[0].path.name}.")
        self._needs = {each.path: each.meta["snapshots"] for each in found}
        return found

    def roll_back(self, checkpoint: Checkpoint) -> None:
        self._keep([path for path in self._needs if path <= checkpoint.path])

    def write(self, round: int, arrays: Arrays, meta: dict[str, Any]) -> None:
        path = self._folder / f"round-{round:09d}.safetensors"
        write_tensors(path, "checkpoint", arrays, meta)
        self._needs[path] = meta["snapshots"]
        self._keep(sorted(self._needs)[-KEPT:])

    @property
    def snapshots_needed(self) -> set[int]:
        return {snapshot for needs in self._needs.values() for snapshot in needs}

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob("round-*.safetensors"))

    def _keep(self, paths: list[Path]) -> None:
        self._needs = {path: self._needs[path] for path in paths}
        for path in reversed(self._paths()):
            if path not in self._needs:
                path.unlink()
