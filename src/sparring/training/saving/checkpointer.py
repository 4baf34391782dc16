"""Saving a run and bringing it back.

Files are written so that a kill at any moment leaves a state to resume from: snapshots first,
then the checkpoint that refers to them, then the files that readers use, and deletions last.
"""

from typing import Any

from sparring.agents.saved import describe
from sparring.agents.weights import Arrays, nest, select, unnest
from sparring.config.relocation import relocated
from sparring.config.schema import SIGNALS
from sparring.core.errors import DamagedFileError, UsageError
from sparring.league.index import write_index
from sparring.runs.checkpoints import Checkpoint, Checkpoints
from sparring.store.atomic import remove
from sparring.store.damage import reading
from sparring.store.tensors import read_tensors, write_tensors
from sparring.training.budget import Clock
from sparring.training.run import Run
from sparring.training.saving.results import write_results


class Checkpointer:
    def __init__(self, run: Run, checkpoints: Checkpoints) -> None:
        self._run, self._checkpoints = run, checkpoints
        self._parts: dict[str, Any] = {
            "league": run.matchmaker,
            "population": run.population,
            "evaluation": run.evaluator,
            **({"bench": run.suspended} if run.config.trains_partners else {}),
        }

    def clear(self) -> None:
        """Remove what a run left that was stopped before its first checkpoint."""
        self._cut_back({"metrics": 0, "lineage": 0})

    def save(self, members: Arrays, policies: Arrays, clock: Clock, **session: Any) -> None:
        """`session` says whether the run is `finished`, and which seeds train `together`."""
        run = self._run
        states = {name: part.state() for name, part in self._parts.items()}
        meta = {
            "clock": clock.model_dump(),
            "snapshots": run.matchmaker.roster.ids,
            "champion": run.champion,
            "fixed": run.config.fixed_settings(),
            "logs": {"metrics": run.metrics.sync(), "lineage": run.lineage.sync()},
            **session,
            **{name: state[1] for name, state in states.items()},
        }
        arrays = nest({"members": members, **{name: state[0] for name, state in states.items()}})
        self._checkpoints.write(clock.round, arrays, meta)
        if not session["finished"]:  # before the index: a league without it looks finished
            best = run.population.best
            details = describe(run.policy_spec, member=best, round=clock.round, steps=clock.steps)
            write_tensors(run.folder.latest, "snapshot", select(policies, best), details)
        write_index(run.folder.league, run.matchmaker.roster, read_only=True)
        if session["finished"]:
            write_results(run, clock)
            remove(run.folder.latest)

    def delete_evicted(self) -> None:
        """The files of the snapshots that no kept checkpoint needs."""
        self._run.matchmaker.archive.keep_only(self._checkpoints.snapshots_needed)

    def restore(self, checkpoint: Checkpoint) -> None:
        """Read the host's state. Nothing on disk changes until `roll_back`."""
        settings = self._run.config.fixed_settings()
        checkpoint = checkpoint._replace(meta=relocated(self._run.folder, checkpoint.meta))
        # The first release had only that signal, and did not record it.
        for key, trained_with in ({SIGNALS: ["extrinsic"]} | checkpoint.meta["fixed"]).items():
            if settings.get(key, trained_with) != trained_with:  # another learner has other keys
                raise UsageError(
                    f"{self._run.folder.config} was edited: {key} is {settings[key]}, but the run "
                    f"has {trained_with}, and that cannot change; undo the edit. Add to a budget "
                    "with --steps or --minutes, or start a new run from this one with --init-from."
                )
        with reading(checkpoint.path):
            for name, part in self._parts.items():
                part.restore(unnest(checkpoint.arrays, name), checkpoint.meta[name])
        self._run.champion = checkpoint.meta["champion"]

    def lost_snapshots(self, checkpoint: Checkpoint) -> dict[int, str]:
        """The snapshots that it needs and that cannot be read, each with the reason."""
        lost = {}
        for snapshot in checkpoint.meta["snapshots"]:
            try:
                read_tensors(self._run.matchmaker.archive.path(snapshot), "snapshot")
            except DamagedFileError as error:
                lost[snapshot] = str(error)
        return lost

    def roll_back(self, checkpoint: Checkpoint) -> None:
        """Drop the checkpoints, snapshots and log lines that came after it."""
        self._checkpoints.roll_back(checkpoint)
        self._cut_back(checkpoint.meta["logs"])

    def _cut_back(self, lengths: dict[str, int]) -> None:
        run = self._run
        for folder in (run.folder.league, run.folder.checkpoints):
            folder.mkdir(exist_ok=True)
        run.folder.remove_temporaries()
        self.delete_evicted()
        run.metrics.cut_back(lengths["metrics"])
        run.lineage.cut_back(lengths["lineage"])
