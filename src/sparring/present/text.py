"""Numbers, names and tables as plain text."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import TextIO

MISSING = "-"
_GAP = "  "


def printable(text: object) -> str:
    """With control characters spelt out, so that no name can steer a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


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


def duration(seconds: float) -> str:
    if not math.isfinite(seconds):
        return MISSING
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def table(
    rows: Sequence[Sequence[object]], *, left: Collection[int] = (), width: int | None = None
) -> list[str]:
    """Columns aligned right, but for those in `left`. Those that pass `width` are left out."""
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
