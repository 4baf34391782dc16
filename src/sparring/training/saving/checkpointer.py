"""Writing one run's checkpoints, and restoring its state from one.

The order of the writes lets a run resume after a kill at any moment: snapshots first, then the
checkpoint that refers to them, then the files that readers use, and deletions last.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol

from sparring.agents.weights import Arrays, nest, unnest
from sparring.config.relocation import relocated
from sparring.config.schema import OFFERED, RunConfig
from sparring.core.errors import DamagedFileError, UsageError
from sparring.league.index import write_index
from sparring.runs.checkpoints import Checkpoint, Checkpoints
from sparring.runs.clock import Clock
from sparring.runs.folder import RunFolder
from sparring.store.damage import reading
from sparring.store.lines import Lines
from sparring.store.tensors import Meta, read_tensors, write_tensors
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.schedule import TurnSchedule


class Stateful(Protocol):
    def state(self) -> tuple[Arrays, Any]: ...
    def restore(self, arrays: Arrays, meta: Any) -> None: ...


class LoopState(NamedTuple):
    """What the seeds of one loop share. Each one's checkpoint holds a copy."""

    clock: Clock
    partner_schedule: TurnSchedule | None
    finished: bool
    together: list[int]  # the seeds


class Checkpointer:
    def __init__(
        self,
        config: RunConfig,
        folder: RunFolder,
        checkpoints: Checkpoints,
        matchmaker: Matchmaker,
        parts: Mapping[str, Stateful],
        logs: Mapping[str, Lines],
    ) -> None:
        self._config, self._folder, self._checkpoints = config, folder, checkpoints
        self._matchmaker, self._logs = matchmaker, logs
        self._parts: dict[str, Stateful] = {"league": matchmaker, **parts}
        self.newly_included: list[str] = []  # since the checkpoint that was restored

    def save(self, state: LoopState, arrays: Arrays, latest: tuple[Arrays, Meta] | None) -> None:
        """`arrays` come from the engine. `latest` is the agent that an unfinished run offers."""
        meta = {
            "clock": state.clock.model_dump(),
            "partner_schedule": state.partner_schedule and state.partner_schedule.model_dump(),
            "finished": state.finished,
            "together": state.together,
            "snapshots": self._matchmaker.roster.ids,
            "champion": self._matchmaker.champion,
            "fixed": self._config.fixed_settings(),
            "logs": {name: log.sync() for name, log in self._logs.items()},
        }
        parts = {}
        for name, part in self._parts.items():
            parts[name], meta[name] = part.state()
        self._checkpoints.write(state.clock.round, arrays | nest(parts), meta)
        if latest:  # before the index: a league without this file looks finished
            write_tensors(self._folder.latest, "snapshot", *latest)
        write_index(self._folder.league, self._matchmaker.roster, read_only=True)

    def delete_evicted(self) -> None:
        """Delete the files of the snapshots that no kept checkpoint needs."""
        self._matchmaker.archive.keep_only(self._checkpoints.snapshots_needed)

    def lost_snapshots(self, checkpoint: Checkpoint) -> dict[int, str]:
        """The snapshots that it needs and that cannot be read, each with the reason."""
        lost = {}
        for snapshot in checkpoint.meta["snapshots"]:
            try:
                read_tensors(self._matchmaker.archive.path(snapshot), "snapshot")
            except DamagedFileError as error:
                lost[snapshot] = str(error)
        return lost

    def restore(self, checkpoint: Checkpoint, lost_snapshots: Iterable[int]) -> None:
        """Read the host's state. Nothing on disk changes until `roll_back`."""
        meta, settings = relocated(self._folder, checkpoint.meta), self._config.fixed_settings()
        before, now = meta["fixed"].get("league.include", []), settings["league.include"]
        self.newly_included = now[len(before) :]
        if self.newly_included:
            settings["league.include"] = now[: len(before)]
            settings[OFFERED] *= bool(meta["fixed"].get(OFFERED))  # self-play may gain a league
        for key, trained_with in meta["fixed"].items():
            if settings.get(key, trained_with) != trained_with:  # another learner has other keys
                raise UsageError(
                    f"{self._folder.config} was edited: {key} is {settings[key]}, but the run "
                    f"has {trained_with}, and that cannot change; undo the edit. Add to a budget "
                    "with --steps or --minutes, or start a new run from this one with --init-from."
                )
        with reading(checkpoint.path):
            for name, part in self._parts.items():
                part.restore(unnest(checkpoint.arrays, name), meta[name])
        self._matchmaker.champion = meta["champion"]
        for snapshot in lost_snapshots:
            self._matchmaker.forget(snapshot)

    def roll_back(self, checkpoint: Checkpoint) -> None:
        """Drop the checkpoints, snapshots and log lines that came after it."""
        self._checkpoints.roll_back(checkpoint)
        self._truncate(checkpoint.meta["logs"])

    def clear(self) -> None:
        """Remove what is left of a run that was stopped before its first checkpoint."""
        self._truncate(dict.fromkeys(self._logs, 0))

    def _truncate(self, log_lengths: Mapping[str, int]) -> None:
        for folder in (self._folder.league, self._folder.checkpoints):
            folder.mkdir(exist_ok=True)
        self._folder.remove_temporaries()
        self.delete_evicted()
        for name, log in self._logs.items():
            log.cut_back(log_lengths[name])
