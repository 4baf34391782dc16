"""Results for other programs to read."""

from collections.abc import Mapping
from typing import Any

from sparring.store.documents import strict_json
from sparring.store.formats import VERSIONS


def print_json(kind: str, document: Mapping[str, Any]) -> None:
    print(strict_json({"format_version": VERSIONS[kind], **document}, indent=2), flush=True)
