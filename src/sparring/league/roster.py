"""The league's snapshots and each member's results against them, in memory."""

import copy
from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sparring.core.errors import UsageError
from sparring.league import choosing
from sparring.league.roster_state import COLUMNS, ENTRY, check_state
from sparring.league.samplers.contract import Stats
from sparring.league.settings import SamplerSettings
from sparring.league.thinning import thinned_slot
from sparring.store.documents import plain

Ids = Collection[int] | np.ndarray


class UnknownSnapshotError(UsageError, LookupError):
    """The id was never given out, or its snapshot has been evicted."""


class Roster:
    """Snapshots are shared by all members; results, priorities and ages are each member's own.

    Every array that goes over snapshots is in the order of `ids`.
    """

    def __init__(self, settings: SamplerSettings, members: int = 1) -> None:
        self.settings = settings
        self.members = members
        self.next_id = 0
        self._ids = np.zeros(0, np.int64)
        self._table = np.zeros((members, 0), ENTRY)
        # id -> (members, results_window), newest last, NaN where no game has been played. These
        # stay out of the table, which every add copies.
        self._scores: dict[int, np.ndarray] = {}
        self._meta: dict[int, dict[str, Any]] = {}
        self._pinned: set[int] = set()

    def __len__(self) -> int:
        return len(self._ids)

    def __contains__(self, snapshot: object) -> bool:
        return snapshot in self._meta

    @property
    def ids(self) -> list[int]:
        """Oldest first."""
        return self._ids.tolist()

    @property
    def pinned(self) -> list[int]:
        return sorted(self._pinned)

    def require(self, snapshot: int) -> None:
        """Raise if the id is not in the league, saying whether it was evicted."""
        if snapshot not in self:
            fate = "was evicted" if 0 <= snapshot < self.next_id else "does not exist"
            held = f"the newest is {self._ids[-1]}" if len(self) else "the league is empty"
            raise UnknownSnapshotError(f"Snapshot {snapshot} {fate}; {held}.")

    def meta(self, snapshot: int) -> dict[str, Any]:
        self.require(snapshot)
        return copy.deepcopy(self._meta[snapshot])

    def update_meta(self, snapshot: int, **changes: Any) -> None:
        self._meta[snapshot] = self.meta(snapshot) | plain(changes)

    def add(
        self,
        meta: dict[str, Any],
        *,
        priority: float = 1.0,
        pinned: bool = False,
        protected: Iterable[int] = (),
    ) -> tuple[int, list[int]]:
        """Add a snapshot. Returns its id, and the ids that were evicted to make room.

        Pinned and `protected` ids stay, even if that leaves the roster over its capacity.
        """
        meta = plain(meta)
        self._check_priorities(np.asarray(priority, float))
        evicted = self._make_room([*self._pinned, *protected])
        snapshot = self.next_id
        self.next_id += 1
        column = np.zeros((self.members, 1), ENTRY)
        column["priority"] = priority
        self._ids = np.append(self._ids, snapshot)
        self._table = np.concatenate([self._table, column], axis=1)
        self._scores[snapshot] = np.full((self.members, self.settings.results_window), np.nan, "f4")
        self._meta[snapshot] = meta
        if pinned:
            self._pinned.add(snapshot)
        for member in range(self.members):
            self._age(member, self._ids == snapshot)
        return snapshot, evicted

    def pin(self, snapshot: int) -> None:
        self.require(snapshot)
        self._pinned.add(int(snapshot))

    def unpin(self, snapshot: int) -> None:
        self._pinned.discard(snapshot)

    def remove(self, snapshot: int) -> None:
        self.require(snapshot)
        kept = self._ids != snapshot
        self._ids, self._table = self._ids[kept], self._table[:, kept]
        del self._scores[snapshot], self._meta[snapshot]
        self.unpin(snapshot)

    def record(self, member: int, snapshot: int, score: float, games: int = 1) -> None:
        """Record `games` games with this mean score, from 0 to 1. Evicted ids are ignored."""
        if not 0 <= score <= 1:
            raise UsageError(f"A score must be from 0 (a loss) to 1 (a win), not {score}.")
        if games < 0:
            raise UsageError(f"The number of games cannot be negative, but is {games}.")
        snapshot, games = int(snapshot), int(games)
        if snapshot not in self or games == 0:
            return
        scores = self._scores[snapshot][member]
        scores[:-games] = scores[games:]
        scores[-games:] = score
        entry = self._table[member, self._ids.searchsorted(snapshot)]
        entry["games"] += games
        entry["win_rate"] = choosing.win_rate(scores.astype(float))

    def set_priority(self, member: int, ids: ArrayLike, values: ArrayLike) -> None:
        """An id that is given several values takes their mean. Evicted ids are ignored."""
        ids, values = np.broadcast_arrays(np.asarray(ids, np.int64), np.asarray(values, float))
        self._check_priorities(values)
        kept = np.isin(ids, self._ids)
        slots = self._ids.searchsorted(ids[kept])
        counts = np.bincount(slots, minlength=len(self))
        means = np.bincount(slots, values[kept] / counts[slots], minlength=len(self))
        self._table["priority"][member, slots] = means[slots]

    def stats(self, member: int = 0) -> Stats:
        row = self._table[member].copy()
        return Stats(self._ids.copy(), row["win_rate"], row["priority"], row["age"])

    def games(self, member: int = 0) -> np.ndarray:
        """How many games the member has played against each snapshot, in all."""
        return self._table["games"][member].copy()

    def probabilities(
        self, member: int = 0, among: Ids | None = None, *, newest_share: float = 0.0
    ) -> np.ndarray:
        """Each snapshot's sampling probability, as if only those in `among` existed."""
        if not len(self):
            return np.zeros(0)
        stats = self.stats(member)
        if among is not None:
            stats = stats._replace(ids=np.where(self._mask(among), stats.ids, -1))
        return choosing.probabilities(stats, self.settings, newest_share=newest_share)

    def draw(
        self, member: int, count: int, rng: np.random.Generator, among: Ids | None = None
    ) -> np.ndarray:
        """Draw `count` ids with replacement, and mark them as used by the member."""
        ids = draw(self._ids, self.probabilities(member, among), count, rng)
        self.mark_used(member, ids)
        return ids

    def mark_used(self, member: int, ids: Ids) -> None:
        """Update the member's ages as if it had sampled `ids`."""
        self._age(member, self._mask(ids))

    def inherit(self, parents: ArrayLike) -> None:
        """Member i takes the results, priorities and ages of member `parents[i]`."""
        parents = np.asarray(parents)
        if parents.shape != (self.members,) or not np.isin(parents, range(self.members)).all():
            raise UsageError(f"Each of {self.members} members needs one parent, not {parents}.")
        self._table = self._table[parents]
        self._scores = {snapshot: scores[parents] for snapshot, scores in self._scores.items()}

    def state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """A copy of everything but the settings, in the form that a tensor file holds."""
        shape = (len(self), self.members, self.settings.results_window)
        arrays = {
            "ids": self._ids.copy(),
            "scores": np.array(list(self._scores.values()), "f4").reshape(shape),
            **{name: self._table[name].copy() for name in COLUMNS},
        }
        snapshots = plain(list(self._meta.values()))
        return arrays, {"next_id": self.next_id, "pinned": self.pinned, "snapshots": snapshots}

    @classmethod
    def restore(
        cls, settings: SamplerSettings, arrays: dict[str, np.ndarray], meta: dict[str, Any]
    ) -> Self:
        """The roster that gave this `state`. Under a new `results_window` the latest games stay."""
        check_state(arrays, meta)
        stored = arrays["scores"]
        count, members, window = stored.shape
        roster = cls(settings, members)
        roster.next_id = meta["next_id"]
        roster._ids = arrays["ids"].copy()
        roster._table = np.zeros((members, count), ENTRY)
        for name in COLUMNS:
            roster._table[name] = arrays[name]
        scores = np.full((count, members, settings.results_window), np.nan, "f4")
        overlap = min(window, settings.results_window)
        scores[..., -overlap:] = stored[..., -overlap:]
        if overlap < window:
            roster._table["win_rate"] = choosing.win_rate(scores.astype(float)).T
        roster._scores = dict(zip(roster.ids, scores, strict=True))
        roster._meta = dict(zip(roster.ids, plain(meta["snapshots"]), strict=True))
        roster._pinned = set(meta["pinned"])
        return roster

    def _make_room(self, protected: Ids) -> list[int]:
        evicted = []
        while len(self) >= self.settings.capacity:
            # The members share the snapshots, so eviction goes by their average view of each.
            means = (self._table[name].mean(axis=0) for name in Stats._fields[1:])
            stats, kept = Stats(self._ids, *means), self._mask(protected)
            if self.settings.is_thinned:
                slot = thinned_slot(stats, self.settings, self._mask(self._pinned), kept)
            else:
                slot = choosing.eviction_slot(stats, self.settings, kept)
            if slot < 0:
                break
            evicted.append(int(self._ids[slot]))
            self.remove(evicted[-1])
        return evicted

    def _age(self, member: int, used: np.ndarray) -> None:
        self._table["age"][member] = choosing.aged(self.stats(member), used).age

    def _mask(self, ids: Ids) -> np.ndarray:
        return np.isin(self._ids, ids if isinstance(ids, np.ndarray) else list(ids))

    def _check_priorities(self, values: np.ndarray) -> None:
        if (bad := values[~np.isfinite(values)]).size:
            raise UsageError(f"A priority must be a finite number, not {bad[0]}.")
        if self.settings.draws_in_proportion and (values < 0).any():
            raise UsageError(
                f"Under {self.settings.sampler} a priority must be at least 0, not {values.min()}. "
                "Clip the values, or use the softmax sampler."
            )


def draw(ids: Ids, probs: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sample ids without updating ages, for a caller that does that itself."""
    if not probs.any():
        raise UsageError("The league has no snapshot to draw. Add one first.")
    return rng.choice(np.asarray(ids), count, p=probs)
