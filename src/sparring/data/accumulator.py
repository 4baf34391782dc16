"""Gathering small batches into one that is large enough to learn from."""

from typing import Any

from sparring.core.errors import UsageError
from sparring.data.batch import Batch, Fields
from sparring.data.checks import check_int
from sparring.data.episodes import END_FLAGS, ended, finished
from sparring.data.policies import PolicyBatches


class Accumulator:
    """Collects copies of small batches until there is enough to learn from.

    Args:
        rows: Release the data once there are this many rows.
        episodes: Or once there are this many finished episodes. Unfinished ones are kept back.
        policy: With `PolicyBatches`, count only this policy's rows.
        drop_others: Discard the rows of the other policies.
        once: Act as a warm-up: after the first release, each batch passes straight through.
    """

    def __init__(
        self,
        rows: int | None = None,
        *,
        episodes: int | None = None,
        policy: str | None = None,
        drop_others: bool = False,
        once: bool = False,
    ) -> None:
        if (rows is None) == (episodes is None):
            raise UsageError("Give an Accumulator either rows or episodes.")
        if drop_others and policy is None:
            raise UsageError("drop_others needs policy, the one to keep.")
        if episodes is not None and policy is not None:
            raise UsageError("policy counts rows. For episodes, add that policy's Batch alone.")
        self._by_episodes = rows is None
        self._threshold = (
            check_int("episodes", episodes) if rows is None else check_int("rows", rows)
        )
        self._policy, self._drop_others, self._once = policy, drop_others, once
        self._passing = False
        self._held: list[Any] = []
        self._examples: dict[str | None, Batch] = {}  # one row, by policy
        self._rows = 0

    def __len__(self) -> int:
        """The rows held that count."""
        return self._rows

    def add(self, batch: Fields | PolicyBatches) -> Any:
        """Add a batch. Return all that was collected if it is now enough, and otherwise None."""
        copy = self._copied(batch)
        if self._passing:
            return copy
        parts: dict[Any, Batch] = dict(copy) if isinstance(copy, PolicyBatches) else {None: copy}
        examples = dict(self._examples)
        for policy, part in parts.items():
            if len(part):
                examples.setdefault(policy, part[:1])._require_same_layout(part)
        held = [*self._held, copy]
        rows = self._rows + sum(len(parts[name]) for name in parts if self._policy in (None, name))
        ready = None
        if self._by_episodes:
            ready, held = self._whole_episodes(held)
            rows = sum(map(len, held))
        elif rows >= self._threshold:
            ready, held, rows = type(copy).concatenate(held), [], 0
        self._held, self._rows, self._examples = held, rows, examples if held else {}
        self._passing = self._once and ready is not None
        return ready

    def _copied(self, batch: Fields | PolicyBatches) -> Any:
        several = isinstance(batch, PolicyBatches)
        if self._held and several != isinstance(self._held[0], PolicyBatches):
            raise UsageError("Add either Batches or PolicyBatches to one Accumulator, not both.")
        if not isinstance(batch, PolicyBatches):
            if self._policy is not None:
                raise UsageError(f"To count the rows of {self._policy!r}, add PolicyBatches.")
            return Batch(batch).copy()
        if self._by_episodes:
            raise UsageError("Gather episodes as one Batch, then use PolicyBatches.split.")
        kept = [name for name in batch if name == self._policy or not self._drop_others]
        return PolicyBatches({name: batch[name].copy() for name in kept}, batch.env_steps)

    def _whole_episodes(self, held: list[Batch]) -> tuple[Batch | None, list[Batch]]:
        """What to give, and what to keep: the rows of episodes that are still going on."""
        newest = held[-1]
        if len(newest) and not any(name in newest for name in END_FLAGS):
            raise UsageError(f"Counting episodes needs one of the fields {list(END_FLAGS)}.")
        if not ended(newest, slice(None), len(newest)).any():
            return None, held
        joined = Batch.concatenate(held)
        over, count = finished(joined, len(joined))
        if count < self._threshold:
            return None, [joined]
        # A warm-up has no later release that could give the unfinished rows.
        return (joined, []) if self._once else (joined[over], [joined[~over]])
