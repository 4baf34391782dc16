"""Which checkpoints a resumed run goes on from."""

from sparring.runs.checkpoints import Checkpoint
from sparring.training.monitoring.events import Observer
from sparring.training.run import Run
from sparring.training.saving.checkpointer import Checkpointer

Candidates = list[list[Checkpoint]]  # newest first: one checkpoint a run, from the same round


def from_the_same_round(found: list[list[Checkpoint]]) -> Candidates:
    """Seeds are saved one after another, so a kill can leave some of them a checkpoint ahead."""
    by_round = [{each.round: each for each in own} for own in found]
    shared = set(by_round[0]).intersection(*by_round)
    return [[own[round] for own in by_round] for round in sorted(shared, reverse=True)]


def restore_best(
    runs: list[Run], checkpointers: list[Checkpointer], candidates: Candidates, observer: Observer
) -> tuple[list[Checkpoint], bool]:
    """Take up the newest checkpoints whose snapshots are whole, or else the newest without them.

    Returns them, and whether they were whole.
    """
    losses = []
    for checkpoints in candidates:
        losses.append(list(map(Checkpointer.lost_snapshots, checkpointers, checkpoints)))
        if whole := not any(losses[-1]):
            break
    checkpoints, lost = (checkpoints, losses[-1]) if whole else (candidates[0], losses[0])
    mend = f"Resuming from {checkpoints[0].path.name}" if whole else "The league goes on without it"
    for fault in (fault for by_id in losses[0] for fault in by_id.values()):
        observer.noted(f"{fault} {mend}.")
    for run, checkpointer, checkpoint, by_id in zip(
        runs, checkpointers, checkpoints, lost, strict=True
    ):
        checkpointer.restore(checkpoint)
        for snapshot in by_id:
            run.matchmaker.forget(snapshot)
    return checkpoints, whole
