"""Append-only files of one JSON object a line, which can be cut back to an earlier length."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sparring.store.damage import reading
from sparring.store.documents import strict_json
from sparring.store.formats import VERSIONS, check_version


class Lines:
    def __init__(self, path: Path, kind: str) -> None:
        self.path, self._kind = path, kind

    def append(self, records: Iterable[Mapping[str, Any]]) -> None:
        version = {"format_version": VERSIONS[self._kind]}
        if text := "".join(f"{strict_json({**record, **version})}\n" for record in records):
            with self.path.open("ab") as file:
                file.write(text.encode())

    def sync(self) -> int:
        """Make what was appended durable. Returns the length, for `cut_back`."""
        if not self.path.exists():
            return 0
        with self.path.open("ab") as file:
            os.fsync(file.fileno())
            return file.tell()

    def cut_back(self, length: int) -> None:
        """Keep the whole lines among the first `length` bytes."""
        if self.path.exists():
            with self.path.open("r+b") as file:
                file.truncate(file.read(length).rfind(b"\n") + 1)

    def read(self, *, live: bool = False) -> list[dict[str, Any]]:
        """A `live` file may end in half a line, which is left out."""
        with reading(self.path):
            text = self.path.read_bytes()
            text = text[: text.rfind(b"\n") + 1] if live else text
            records = [json.loads(line) for line in text.splitlines()]
            for record in records:
                check_version(self._kind, record.pop("format_version"), self.path)
        return records
