"""The values of flags, read by the same rules as a config's."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from sparring.core.errors import UsageError
from sparring.training.reading import Layer, mapping_layer, read_value


def flag_layer(**flags: str | None) -> Layer:
    """The flags that were given, as config keys. An error in one names the flag."""
    layers = (
        mapping_layer({key: text}, f"--{key.replace('_', '-')}")
        for key, text in flags.items()
        if text is not None
    )
    return Layer(tuple(entry for layer in layers for entry in layer.entries))


def read_flag(kind: Any, name: str, text: str | None) -> Any:
    return read_value(kind, name, flag_layer(**{name: text}))


def parse_seeds(text: str) -> Iterator[int]:
    """`0-4`, `0,2,5` or a mix. Lazy, so that a huge range costs nothing to refuse."""
    spans = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,19})\s*(?:-\s*([0-9]{1,19})\s*)?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not span:
            raise UsageError(
                f"--seeds {text!r} is refused. Write a rising range such as 0-4, or a list such "
                "as 0,2,5."
            )
        spans.append(span)
    return itertools.chain(*spans)
