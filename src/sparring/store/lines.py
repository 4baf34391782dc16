"""Append-only files of one JSON object a line, which can be truncated to an earlier length."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sparring.store.atomic import append, naming
from sparring.store.damage import damaged, reading
from sparring.store.documents import parse_json, strict_json
from sparring.store.formats import VERSIONS, check_version

MAX_LINE_BYTES = 16_000_000


class Lines:
    def __init__(self, path: Path, kind: str) -> None:
        self.path, self._kind = path, kind

    def append(self, records: Iterable[Mapping[str, Any]]) -> None:
        version = {"format_version": VERSIONS[self._kind]}
        if text := "".join(f"{strict_json({**record, **version})}\n" for record in records):
            append(self.path, text.encode())

    def sync(self) -> int:
        """Make what was appended durable. Returns the length, for `cut_back`."""
        if not self.path.exists():
            return 0
        with naming(self.path), self.path.open("ab") as file:
            os.fsync(file.fileno())
            return file.tell()

    def cut_back(self, length: int) -> None:
        """Keep the whole lines among the first `length` bytes."""
        if self.path.exists():
            with self.path.open("r+b") as file:
                end = min(length, file.seek(0, os.SEEK_END))
                start = file.seek(max(end - MAX_LINE_BYTES, 0))
                file.truncate(start + file.read(end - start).rfind(b"\n") + 1)

    def read(self, *, live: bool = False) -> list[dict[str, Any]]:
        """A `live` file may end in half a line, which is left out."""
        records = []
        with reading(self.path), self.path.open("rb") as file:
            while line := file.readline(MAX_LINE_BYTES + 1):
                if len(line) > MAX_LINE_BYTES:
                    raise damaged(self.path, "it has a line over 16 MB, the limit")
                if live and not line.endswith(b"\n"):
                    break
                records.append(parse_json(line))
                check_version(self._kind, records[-1].pop("format_version"), self.path)
        return records
