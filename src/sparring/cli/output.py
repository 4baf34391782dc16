"""Results go to stdout, as lines or as JSON, and everything else to stderr."""

import shutil
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from sparring.core.text import write_lines
from sparring.store.documents import strict_json
from sparring.store.formats import VERSIONS


def print_lines(lines: Iterable[str]) -> None:
    write_lines(lines, sys.stdout)


def print_json(kind: str, document: Mapping[str, Any]) -> None:
    print(strict_json({"format_version": VERSIONS[kind], **document}, indent=2), flush=True)


def note(line: str) -> None:
    write_lines([line], sys.stderr)


def terminal_width() -> int:
    return shutil.get_terminal_size().columns
