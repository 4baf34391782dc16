"""The league for people with their own training loop."""

import multiprocessing
import operator
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from sparring.core.errors import UsageError
from sparring.league import trees
from sparring.league.frameworks import to_numpy, to_torch
from sparring.league.index import index_path
from sparring.league.roster import Roster, draw
from sparring.league.settings import SamplerSettings
from sparring.league.shared import SharedRoster
from sparring.store.atomic import StrPath
from sparring.store.damage import reading

_FRAMEWORKS: dict[str, Callable[[np.ndarray], Any]] = {"numpy": np.copy, "torch": to_torch}


class League:
    """Keeps snapshots of your weights in a folder, tracks results, and picks the next opponent.

    Any number of threads and processes may share one folder. A call that fails changes nothing.
    A league is a context manager, and supports `len` and `in`.

    Args:
        folder: Created if needed, or reopened. A run's `league/` folder opens read-only.
        cache: How many snapshots this process keeps in memory.
        seed: Makes sampling repeatable. Workers that share a seed still get different samples.
        **settings: `sampler`, `capacity`, `eviction`, `exponent`, `smoothing`, `results_window`,
            `temperature`, `staleness` and `self_share`. They are stored with the league: one that
            you leave out keeps its stored value, and one that you give replaces it. `sampler`
            may be your own function or `Sampler`, which you must then pass each time.
    """

    def __init__(
        self, folder: StrPath, *, cache: int = 10, seed: int | None = None, **settings: Any
    ) -> None:
        self.folder = Path(folder).absolute()
        self._cache = _whole_number(cache, "cache")
        self._seed = None if seed is None else _whole_number(seed, "seed")
        self._settings = SamplerSettings.from_keywords(**settings).model_dump(exclude_unset=True)
        if self.folder.is_file():
            raise UsageError(f"{folder} is a file. A league needs a folder.")
        if index_path(self.folder / "league").exists() and not index_path(self.folder).exists():
            raise UsageError(f"{folder} is not a league. Did you mean {Path(folder, 'league')}?")
        self._opened_by = os.getpid()
        self._private_draws = 0
        self._closed = False
        shared = SharedRoster(self.folder, self._cache)
        shared.open(self._settings)
        # By process id, since locks and half-made changes must not cross a fork.
        self._connections = {os.getpid(): shared}

    def add(
        self, weights: Any, *, meta: Mapping[str, Any] | None = None, priority: float = 1.0
    ) -> int:
        """Store a copy of a tree of arrays or a PyTorch `state_dict`, and return its id.

        Ids start at 0 and are never reused. A full league first evicts a snapshot.
        """
        if not isinstance(meta, Mapping | None):
            raise UsageError(f"meta must be a dict, not a {type(meta).__name__}.")
        if (priorities := _numbers(priority, "priority")).ndim:
            raise UsageError(f"priority must be one number, but has shape {priorities.shape}.")
        arrays, layout = trees.flatten(weights)
        meta = dict(meta or {})
        with self._shared.locked():
            description = {"tree_layout": layout, "meta": meta, "priority": float(priorities)}
            return self._shared.add(arrays, description)

    def get(self, id: int, framework: Literal["numpy", "torch"] = "numpy") -> Any:
        """Return a copy of a snapshot's weights, with the structure and dtypes that were added.

        With `framework="torch"`, the arrays are CPU tensors.
        """
        if framework not in _FRAMEWORKS:
            raise UsageError(f"framework must be {' or '.join(_FRAMEWORKS)}, not {framework!r}.")
        snapshot, convert = _whole_number(id, "The id"), _FRAMEWORKS[framework]
        with self._shared.locked() as roster:
            roster.require(snapshot)
            arrays, description = self._shared.archive.load(snapshot)
        if "tree_layout" not in description:  # a run's snapshots are flat
            return {name: convert(array) for name, array in arrays.items()}
        with reading(self._shared.archive.path(snapshot)):
            return trees.unflatten(description["tree_layout"], arrays, convert)

    def meta(self, id: int) -> dict[str, Any]:
        """Return the `meta` that was given to `add`, after a round trip through JSON."""
        with self._shared.locked() as roster:
            return roster.meta(_whole_number(id, "The id"))

    def sample(self, count: int = 1) -> np.ndarray:
        """Sample an array of `count` snapshot ids, with replacement."""
        count = _whole_number(count, "count")
        shared = self._shared
        with shared.locked() as roster:
            ids = draw(roster.ids, _probabilities(roster), count, self._next_rng())
            if shared.read_only:
                roster.mark_used(0, ids)
            else:
                shared.change("used", np.unique(ids).tolist())
            return ids

    def record(self, id: ArrayLike, score: ArrayLike) -> None:
        """Record your score in a game against a snapshot: 1 is a win and 0 is a loss.

        Pass arrays to record several games. Evicted ids are ignored.
        """
        with self._shared.locked() as roster:
            self._shared.change("record", *_paired(roster, id, score, "score"))

    def set_priority(self, ids: ArrayLike, values: ArrayLike) -> None:
        """Set the priorities that the `softmax`, `plr` and `nash` samplers use.

        Under `plr` and `nash` they must be at least 0. A repeated id gets the mean of its values,
        and evicted ids are ignored.
        """
        with self._shared.locked() as roster:
            self._shared.change("priority", *_paired(roster, ids, values, "priority"))

    def probabilities(self) -> dict[int, float]:
        """Return the probability of sampling each snapshot, by id."""
        with self._shared.locked() as roster:
            return dict(zip(roster.ids, _probabilities(roster).tolist(), strict=True))

    def stats(self, member: int = 0) -> dict[int, dict[str, float]]:
        """Return each snapshot's `win_rate`, `games`, `priority` and `age`, by id.

        Only the league of a run with a population has more than one `member`.
        """
        with self._shared.locked() as roster:
            if _whole_number(member, "member") >= roster.members:
                raise UsageError(f"There is no member {member}; the last is {roster.members - 1}.")
            columns = roster.stats(member)._asdict() | {"games": roster.games(member)}
        return {
            snapshot: {name: column[slot].item() for name, column in columns.items()}
            for slot, snapshot in enumerate(columns.pop("ids").tolist())
        }

    @property
    def ids(self) -> list[int]:
        """The ids of the snapshots in the league, oldest first."""
        with self._shared.locked() as roster:
            return roster.ids

    @property
    def settings(self) -> dict[str, Any]:
        """The stored settings, as keyword arguments of `League`."""
        with self._shared.locked() as roster:
            return roster.settings.model_dump()

    def close(self) -> None:
        """Sync the latest results to disk and free the cache. Other handles stay usable."""
        if not self._closed:
            if index_path(self.folder).exists():
                with self._shared.locked():
                    self._shared.flush()
            self._closed, self._connections = True, {}

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, id: object) -> bool:
        return id in self.ids

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"League({str(self.folder)!r})"

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker gets the folder's name, and reads the rest from it."""
        return self.__dict__ | {"_connections": {}}

    @property
    def _shared(self) -> SharedRoster:
        if self._closed:
            raise UsageError(f"This League is closed. Open it again with {self!r}.")
        if (pid := os.getpid()) not in self._connections:
            shared = SharedRoster(self.folder, self._cache)
            if shared.read_only:
                shared.open(self._settings)
            self._connections.setdefault(pid, shared)
        return self._connections[pid]

    def _next_rng(self) -> np.random.Generator:
        if self._seed is None:
            return np.random.default_rng()
        if not self._shared.read_only:
            # Every draw raises the revision, so no worker or later process repeats another's.
            return np.random.default_rng([self._seed, self._shared.revision])
        # A run's folder cannot count our draws, so workers differ by process id.
        in_worker = os.getpid() != self._opened_by or multiprocessing.parent_process() is not None
        self._private_draws += 1
        return np.random.default_rng([self._seed, self._private_draws, in_worker * os.getpid()])


def _probabilities(roster: Roster) -> np.ndarray:
    return roster.probabilities(newest_share=roster.settings.standalone_share)


def _whole_number(value: Any, name: str) -> int:
    try:
        if (number := operator.index(value)) >= 0:
            return number
    except TypeError:
        pass
    raise UsageError(f"{name} must be one whole number, at least 0, not {value!r}.")


def _numbers(value: Any, name: str) -> np.ndarray:
    try:
        return to_numpy(value).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise UsageError(f"A {name} must be a number, not {value!r}.") from None


def _paired(roster: Roster, ids: Any, values: Any, name: str) -> tuple[list[int], list[float]]:
    """Ids that the league gave out, and one value for each."""
    ids, values = to_numpy(ids), _numbers(values, name)
    if ids.size and ids.dtype.kind not in "iu":
        raise UsageError(f"Ids must be whole numbers, not {ids.dtype}.")
    if values.ndim and values.size != ids.size:
        raise UsageError(f"Give one {name} for each id: got {values.size} for {ids.size} ids.")
    for never_given in ids[(ids < 0) | (ids >= roster.next_id)]:
        roster.require(int(never_given))
    return ids.ravel().tolist(), np.broadcast_to(values.ravel(), ids.size).tolist()
