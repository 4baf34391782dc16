"""Builds HTML. Every string is escaped, unless it is already `Html`."""

import html
from collections.abc import Iterable

from sparring.core.text import printable

_VOID = ("img", "input", "meta")


class Html(str):
    """Safe to put in a page as it stands."""


def tag(name: str, /, *children: str | Iterable[str], **attributes: object) -> Html:
    """An attribute's underscores become hyphens, and a last one is dropped, as in `class_`."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    parts = (part for each in children for part in ([each] if isinstance(each, str) else each))
    inside = "".join(part if isinstance(part, Html) else _escaped(part) for part in parts)
    return Html(f"<{name}{listed}>" + ("" if name in _VOID else f"{inside}</{name}>"))


def table(header: Iterable[str], rows: Iterable[Iterable[str]], **attributes: object) -> Html:
    head = tag("thead", tag("tr", (tag("th", cell) for cell in header)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return tag("div", tag("table", head, body, **attributes), class_="scrolls")


def _escaped(text: str) -> str:
    return html.escape("\n".join(map(printable, text.split("\n"))))
