"""Which checkpoints a run resumes from."""

from collections.abc import Callable

from sparring.runs.checkpoints import Checkpoint
from sparring.training.saving.checkpointer import Checkpointer

Candidates = list[list[Checkpoint]]  # newest first: one checkpoint a seed, from the same round


def from_the_same_round(found: list[list[Checkpoint]]) -> Candidates:
    """Seeds are saved one after another, so a kill can leave some of them a checkpoint ahead."""
    by_round = [{each.round: each for each in own} for own in found]
    shared = set(by_round[0]).intersection(*by_round)
    return [[own[round] for own in by_round] for round in sorted(shared, reverse=True)]


def restore_best(
    checkpointers: list[Checkpointer], candidates: Candidates, warn: Callable[[str], None]
) -> tuple[list[Checkpoint], bool]:
    """Restore the newest checkpoints whose snapshots are intact, or else the newest without them.

    Returns the checkpoints, and whether their snapshots were intact.
    """
    losses = []
    for checkpoints in candidates:
        losses.append(list(map(Checkpointer.lost_snapshots, checkpointers, checkpoints)))
        if intact := not any(losses[-1]):
            break
    if intact:
        lost, remedy = losses[-1], f"Resuming from {checkpoints[0].path.name}."
    else:
        checkpoints, lost, remedy = candidates[0], losses[0], "The league goes on without it."
    for reason in (reason for by_id in losses[0] for reason in by_id.values()):
        warn(f"{reason} {remedy}")
    for checkpointer, checkpoint, by_id in zip(checkpointers, checkpoints, lost, strict=True):
        checkpointer.restore(checkpoint, by_id)
    return checkpoints, intact
