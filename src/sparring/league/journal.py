"""Small changes since the index was written, one checksummed line each.

An append is far cheaper than rewriting the index. It is not synced: it survives the death of its
process, but a power cut may lose the latest lines.
"""

import json
import re
import zlib
from pathlib import Path
from typing import Any

from sparring.core.errors import DamagedFileError
from sparring.store.atomic import files_named, naming, remove
from sparring.store.damage import reading


class Journal:
    """One reader's position in the journal that follows the index of this `revision`.

    Callers hold the league's lock, and read to the end before they append.
    """

    def __init__(self, folder: Path, revision: int) -> None:
        self.path = folder / f"journal-{revision}.log"
        self.revision = revision  # increases with every entry
        self.size = 0

    def was_cut(self) -> bool:
        """Whether lines that this reader has seen are gone."""
        return self.size > 0 and (not self.path.exists() or self.path.stat().st_size < self.size)

    def read_new(self) -> list[Any]:
        with reading(self.path):
            try:
                with self.path.open("rb") as file:
                    file.seek(self.size)
                    # What follows the last newline was left by a writer that died.
                    *lines, _ = file.read().split(b"\n")
            except FileNotFoundError:
                return []
        entries = [self._parse(line) for line in lines]
        self.size += sum(len(line) + 1 for line in lines)
        self.revision += len(entries)
        return entries

    def append(self, entry: Any) -> None:
        line = _with_checksum(json.dumps(entry).encode()) + b"\n"
        with naming(self.path), self.path.open("ab") as file:
            if file.tell() > self.size:
                file.truncate(self.size)
            file.write(line)
        self.size += len(line)
        self.revision += 1

    def remove_others(self) -> None:
        """Delete older journals, but not a user's log that has such a name."""
        for path in files_named(self.path.parent, r"journal-[0-9]+\.log"):
            if path != self.path and _is_journal(path):
                remove(path)

    def _parse(self, line: bytes) -> Any:
        text = line.partition(b" ")[2]
        if line != _with_checksum(text):
            raise DamagedFileError(
                f"{self.path} is damaged. Delete it to continue. That loses only the latest "
                "results and priorities, and no snapshot."
            )
        return json.loads(text)


def _is_journal(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb'[0-9a-f]{8} \["', file.read(11)))


def _with_checksum(text: bytes) -> bytes:
    return b"%08x %b" % (zlib.crc32(text), text)
