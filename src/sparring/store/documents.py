"""Versioned JSON files that any strict parser accepts."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sparring.core.errors import UsageError
from sparring.store.atomic import StrPath, write_atomic
from sparring.store.damage import damaged, reading
from sparring.store.formats import VERSIONS, check_version

MAX_BYTES = 1_000_000


def write_json(path: StrPath, kind: str, document: Mapping[str, Any]) -> None:
    """Write `document` under a top-level `format_version`."""
    versioned = {"format_version": None, **document} | {"format_version": VERSIONS[kind]}
    write_atomic(path, f"{strict_json(versioned, indent=2)}\n".encode())


def read_json(path: StrPath, kind: str) -> dict[str, Any]:
    """The document that `write_json` was given."""
    with reading(path), Path(path).open("rb") as file:
        if len(text := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise damaged(path, f"it is over 1 MB, the limit for a {kind} file")
        document = parse_json(text)
        check_version(kind, document.pop("format_version", None), path)
    return document


def parse_json(text: bytes) -> Any:
    return json.loads(text, parse_constant=_refuse_constant)


def strict_json(value: Any, indent: int | None = None) -> str:
    """`value` as JSON, with `null` for NaN and the infinities."""
    return json.dumps(json.loads(_dumps(value), parse_constant=lambda _: None), indent=indent)


def plain(value: Any) -> Any:
    """A copy of `value` as it reads back from JSON: string keys, lists, Python's own numbers."""
    return json.loads(_dumps(value))


def _dumps(value: Any) -> str:
    try:
        return json.dumps(value, default=_convert)
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"This cannot be stored as JSON: {error}. Use numbers, strings, lists and dicts."
        ) from error


def _convert(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # an array or a scalar of NumPy, JAX or PyTorch
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
