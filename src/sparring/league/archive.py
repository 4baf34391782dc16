"""The snapshots' weights: one immutable file each, with the most recently read kept in memory."""

from collections import OrderedDict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sparring.core.errors import UsageError
from sparring.store.atomic import StrPath, files_named, remove
from sparring.store.tensors import Arrays, Meta, read_meta, read_tensors, write_tensors

_FILE_NAME = r"snapshot-([0-9]{6}|[1-9][0-9]{6,})\.safetensors"


class Archive:
    """At most `cache` snapshots are held in memory. The folder is made by the first write."""

    def __init__(self, folder: StrPath, cache: int) -> None:
        self.folder = Path(folder)
        self._limit = cache
        self._cache: OrderedDict[int, tuple[Arrays, Meta]] = OrderedDict()

    def path(self, snapshot: int) -> Path:
        return self.folder / f"snapshot-{snapshot:06d}.safetensors"

    def ids(self) -> list[int]:
        """The snapshots on disk, oldest first."""
        paths = files_named(self.folder, _FILE_NAME)
        return sorted(int(path.stem.removeprefix("snapshot-")) for path in paths)

    def write(self, snapshot: int, arrays: Mapping[str, Any], meta: Meta) -> None:
        path = self.path(snapshot)
        if path.exists():
            raise UsageError(f"{path} already exists, and a snapshot is never overwritten.")
        write_tensors(path, "snapshot", arrays, meta)
        self._cache.pop(snapshot, None)

    def read(self, snapshot: int) -> Arrays:
        """The arrays are shared with the cache, and so are read-only."""
        return dict(self.load(snapshot)[0])

    def load(self, snapshot: int) -> tuple[Arrays, Meta]:
        """The cache's own entry, arrays and description together. Do not change it."""
        snapshot = int(snapshot)
        entry = self._cache.pop(snapshot, None)
        if entry is None:
            entry = read_tensors(self.path(snapshot), "snapshot")
            for array in entry[0].values():
                array.flags.writeable = False
        self._cache[snapshot] = entry
        if len(self._cache) > self._limit:
            self._cache.popitem(last=False)
        return entry

    def meta(self, snapshot: int) -> Meta:
        """The description, without reading the arrays."""
        return read_meta(self.path(snapshot), "snapshot")

    def keep_only(self, ids: Iterable[int]) -> None:
        """Delete every other snapshot, after which its id can be written again."""
        kept = {int(snapshot) for snapshot in ids}
        self.delete({*self._cache, *self.ids()} - kept)

    def delete(self, ids: Iterable[int]) -> None:
        for snapshot in ids:
            self._cache.pop(snapshot, None)
            remove(self.path(snapshot))

    def clear_cache(self) -> None:
        self._cache.clear()
