"""Numbers, names and tables as plain text."""

import math
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TextIO

MISSING = "-"
_GAP = "  "


def printable(text: object) -> str:
    """With control characters escaped, so that a name cannot control the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def excerpt(value: object, width: int = 60) -> str:
    """A user's value in a message."""
    text = repr(value)
    return text if len(text) <= width else f"{text[: width - 3]}..."


def write_lines(lines: Iterable[str], stream: TextIO) -> None:
    text = "".join(f"{printable(line)}\n" for line in lines)
    encoding = stream.encoding or "utf-8"
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def number(value: float | None, form: str) -> str:
    return format(value, form) if value is not None and math.isfinite(value) else MISSING


def amount(value: float | None) -> str:
    """A return, whose scale is not known in advance."""
    size = abs(value or 0)
    return number(value, "z,.1f" if size >= 100 else "z.2f" if size >= 0.1 else "z.2g")


def score(value: float | None) -> str:
    return number(value, ".3f")


def interval(ends: Iterable[float | None], show: Callable[[float | None], str] = score) -> str:
    low, high = map(show, ends)
    return MISSING if low == high == MISSING else f"{low} to {high}"


def duration(seconds: float) -> str:
    if not math.isfinite(seconds):
        return MISSING
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """Broken only at spaces, so that names stay whole. Lines after the first get the `indent`."""
    return textwrap.wrap(
        text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def table(
    rows: Sequence[Sequence[object]], *, left: Collection[int] = (), width: int | None = None
) -> list[str]:
    """Columns are right-aligned, except those in `left`. Any beyond `width` are dropped."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    while width and len(widths) > 2 and sum(widths) + len(_GAP) * (len(widths) - 1) > width:
        widths.pop()
    return [
        _GAP.join(
            row[at].ljust(size) if at in left else row[at].rjust(size)
            for at, size in enumerate(widths)
        ).rstrip()
        for row in cells
    ]


def column_table(columns: Mapping[str, Sequence[object]], *, left: Collection[int]) -> list[str]:
    """A table from each column's title and cells."""
    return table([list(columns), *zip(*columns.values(), strict=True)], left=left)
