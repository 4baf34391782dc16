"""Settings as they were written: text, with the place that each came from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

Key = tuple[str | int, ...]


@dataclass(frozen=True)
class Entry:
    """One value. A mapping is an entry that opens it, followed by one for each key inside."""

    path: tuple[str, ...]  # below the layer, or the list item, that holds the entry
    origin: str
    text: str | None = None  # kept for an argument's list or mapping too, should text be wanted
    quoted: bool = False
    items: tuple[tuple["Entry", ...], ...] | None = None
    opens: bool = False

    @property
    def is_scalar(self) -> bool:
        return self.items is None and not self.opens

    @property
    def is_blank(self) -> bool:
        return self.text == "" and not self.quoted

    def below(self, key: str) -> "Entry | None":
        """The entry as seen from a dotted key, or None if it lies elsewhere."""
        path = self.path
        for part in key.split("."):
            path = split_head(path)
            if path[:1] != (part,):
                return None
            path = path[1:]
        return replace(self, path=path)


@dataclass(frozen=True)
class Layer:
    """One source of settings."""

    entries: tuple[Entry, ...] = ()
    prefix: tuple[str, ...] = ()  # the section it was cut from, so that errors show whole keys

    def has(self, key: str) -> bool:
        """Whether the layer sets this dotted key, or anything under it."""
        return any(not entry.is_blank for entry in self.section(key).entries)

    def without(self, *keys: str) -> "Layer":
        """The layer less these dotted keys and everything under them."""
        kept = (e for e in self.entries if not any(e.below(key) for key in keys))
        return Layer(tuple(kept), self.prefix)

    def section(self, key: str) -> "Layer":
        """What the layer says under a dotted key."""
        inside = filter(None, (entry.below(key) for entry in self.entries))
        return Layer(tuple(inside), (*self.prefix, *key.split(".")))


def split_head(path: tuple[str, ...]) -> tuple[str, ...]:
    """Quotes keep a dotted name whole among free-form keys, but no field's name has a dot."""
    return (*path[0].split("."), *path[1:]) if path else ()


def show_key(key: Iterable[str | int]) -> str:
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in key).removeprefix(".")


def show_text(text: str) -> str:
    """Short, on one line, and with invisible characters spelt out."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
