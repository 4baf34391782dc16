"""A roster that several processes share through its folder."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from sparring.core.errors import DamagedFileError, UsageError
from sparring.core.references import without_source
from sparring.league.archive import Archive
from sparring.league.index import (
    index_path,
    is_outdated,
    is_read_only,
    read_index,
    read_revision,
    write_index,
)
from sparring.league.journal import Journal
from sparring.league.roster import Roster
from sparring.league.settings import SamplerSettings
from sparring.store.atomic import remove_temporaries
from sparring.store.tensors import Arrays, Meta, fingerprint

# The journal is compacted once it exceeds both. The first bounds what a process replays on opening,
# and the second keeps the cost of rewriting the index in proportion to what was appended.
_JOURNAL_BYTES = 1 << 17
_SHARE_OF_INDEX = 1 / 16


class SharedRoster:
    """The state is the index plus its journal; `roster` is this process's copy of it.

    Use everything inside `locked`. A forked child needs an instance of its own.
    """

    roster: Roster
    _journal: Journal

    def __init__(self, folder: Path, cache: int) -> None:
        self.folder = folder
        self.archive = Archive(folder, cache)
        self.read_only = is_read_only(folder)
        self._overrides: dict[str, Any] = {}
        self._seen: bytes | None = None  # the fingerprint of the index that `roster` was read from
        self._is_outdated = False
        self._thread_lock = threading.Lock()
        self._file_lock = FileLock(folder / "lock")

    @property
    def revision(self) -> int:
        """How many changes all processes together have made."""
        return self._journal.revision

    def open(self, changes: dict[str, Any]) -> None:
        """Make the league if there is none, and apply changes to its settings."""
        self._overrides = changes
        if not self.read_only:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock, is_new = Path(self._file_lock.lock_file), not index_path(self.folder).exists()
            if is_new and lock.is_file() and lock.stat().st_size:
                raise UsageError(f"{lock} is not Sparring's, and would be emptied. Move it away.")
            with self._exclusive():
                if not index_path(self.folder).exists():
                    self._create(SamplerSettings(**changes))
                remove_temporaries(self.folder)
        with self.locked():
            if self._change_settings(changes) and not self.read_only:
                self._publish(self.revision + 1)

    @contextmanager
    def locked(self) -> Iterator[Roster]:
        """Take the lock, and apply the other processes' changes."""
        with self._thread_lock, self._exclusive():
            try:
                self._catch_up()
                yield self.roster
            except BaseException:
                self._seen = None  # the copy may be half changed, so read it afresh next time
                raise

    def change(self, action: str, *arguments: Any) -> None:
        """Apply one of the changes that `_apply` knows, and append it to the journal."""
        self._require_writable()
        self._compact_if_long()
        self._apply(action, *arguments)
        self._journal.append([action, *arguments])

    def add(self, arrays: Arrays, description: Meta) -> int:
        """The snapshot's file holds its `meta` and `priority`, so it survives a lost journal."""
        self._require_writable()
        if self.archive.path(self.roster.next_id).exists():
            self._recover()
        if self._is_outdated:  # an older release would ignore an add in the journal
            self._publish(self.revision + 1)
        self._compact_if_long()
        priority = description["priority"]
        snapshot, evicted = self.roster.add(description["meta"], priority=priority)
        self.archive.write(snapshot, arrays, description)
        try:
            self._journal.append(["add", evicted, [self.roster.meta(snapshot), priority]])
        except OSError:
            self.archive.delete([snapshot])
            raise
        self.archive.delete(evicted)
        return snapshot

    def flush(self) -> None:
        """Compact the journal into the index, which is synced to disk."""
        if self._journal.size:
            self._publish(self.revision)

    def _compact_if_long(self) -> None:
        size = self._journal.size
        if (
            size > _JOURNAL_BYTES
            and size > _SHARE_OF_INDEX * index_path(self.folder).stat().st_size
        ):
            self.flush()

    def _exclusive(self) -> AbstractContextManager[Any]:
        # A run replaces its index in one step, so its readers need no lock and write no file.
        return nullcontext() if self.read_only else self._file_lock.acquire(poll_interval=0.001)

    def _create(self, settings: SamplerSettings) -> None:
        if self.archive.ids():
            raise DamagedFileError(
                f"{index_path(self.folder)} is missing, though the folder holds snapshots. "
                "Restore it from a copy, or use another folder."
            )
        write_index(self.folder, Roster(settings), read_only=False, revision=self._free_revision(0))

    def _free_revision(self, revision: int) -> int:
        """The first revision from this one whose journal file does not exist."""
        while Journal(self.folder, revision).path.exists():
            revision += 1
        return revision

    def _catch_up(self) -> None:
        is_stale = fingerprint(index_path(self.folder)) != self._seen or self._journal.was_cut()
        if is_stale:
            self._reload()
        for entry in self._journal.read_new():
            self._apply(*entry)
        if is_stale and not self.read_only:
            self._recover()

    def _recover(self) -> None:
        """Finish the adds whose writer died, or whose journal was lost."""
        stored, listed = set(self.archive.ids()), set(self.roster.ids)
        unlisted = self._descriptions(stored - listed)
        if added := sorted(each for each in unlisted if each >= self.roster.next_id):
            for evicted in listed - stored:
                self.roster.remove(evicted)
            for snapshot in added:
                self.roster.next_id, found = snapshot, unlisted[snapshot]
                self.roster.add(found["meta"], priority=found.get("priority", 1.0))
            self._publish(self.revision + 1)
        self.archive.delete({*listed, *unlisted} - set(self.roster.ids))

    def _descriptions(self, ids: set[int]) -> dict[int, Meta]:
        """The metadata of those snapshots that a League wrote."""
        found = {}
        for snapshot in ids:
            with suppress(DamagedFileError):
                found[snapshot] = self.archive.meta(snapshot)
        return {snapshot: each for snapshot, each in found.items() if "tree_layout" in each}

    def _reload(self) -> None:
        seen = fingerprint(index_path(self.folder))
        self.roster, self.read_only = read_index(self.folder)
        self._journal = Journal(self.folder, read_revision(self.folder))
        self._is_outdated = is_outdated(self.folder)
        if self.read_only:
            self._change_settings(self._overrides)
            self.archive.clear_cache()  # a run that rolls back gives its ids out again
        elif self.roster.settings.sampler == without_source(self._overrides.get("sampler", "")):
            self._change_settings({"sampler": self._overrides["sampler"]})  # the caller's own
        self._seen = seen

    def _publish(self, revision: int) -> None:
        # The new index names a new journal, so a crash between these lines replays nothing twice.
        revision = self._free_revision(revision)
        write_index(self.folder, self.roster, read_only=False, revision=revision)
        self._journal, self._is_outdated = Journal(self.folder, revision), False
        self._journal.remove_others()
        self._seen = fingerprint(index_path(self.folder))

    def _apply(self, action: str, ids: list[int], values: Any = None) -> None:
        match action:
            case "record":
                for snapshot, score in zip(ids, values, strict=True):
                    self.roster.record(0, snapshot, score)
            case "priority":
                self.roster.set_priority(0, ids, values)
            case "add":
                for evicted in ids:
                    self.roster.remove(evicted)
                self.roster.add(values[0], priority=values[1])
            case "used":
                self.roster.mark_used(0, ids)

    def _change_settings(self, changes: dict[str, Any]) -> bool:
        settings = SamplerSettings(**self.roster.settings.model_dump() | changes)
        if settings == self.roster.settings:
            return False
        self.roster = Roster.restore(settings, *self.roster.state())
        return True

    def _require_writable(self) -> None:
        if self.read_only:
            raise UsageError(
                f"{self.folder} belongs to a training run, and is read-only. To build on it, "
                "`get` its snapshots and `add` them to a League in another folder."
            )
