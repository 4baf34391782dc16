"""Settings as they were written, each with the place that it came from."""

from collections.abc import Iterable
from typing import Any, NamedTuple

Key = tuple[str | int, ...]


class Plain(str):
    """A value written without quotes. What it means depends on the type of its setting."""


class Entry(NamedTuple):
    key: Key
    value: Any  # text, a list, or {} for a section, whose keys have entries of their own
    origin: str

    @property
    def is_blank(self) -> bool:
        return is_blank(self.value)

    def below(self, key: str) -> bool:
        """Whether the entry is this dotted key, or lies under it."""
        parts = tuple(key.split("."))
        return self.key[: len(parts)] == parts


class Layer(NamedTuple):
    """One source of settings."""

    entries: tuple[Entry, ...] = ()
    prefix: Key = ()  # the section that it was cut down to

    def has(self, key: str) -> bool:
        """Whether the layer sets this dotted key, or anything under it."""
        return any(entry.below(key) and not entry.is_blank for entry in self.entries)

    def without(self, *keys: str) -> "Layer":
        """The layer without these dotted keys and everything under them."""
        kept = (entry for entry in self.entries if not any(map(entry.below, keys)))
        return Layer(tuple(kept), self.prefix)

    def section(self, key: str) -> "Layer":
        """What the layer says under a dotted key."""
        inside = (entry for entry in self.entries if entry.below(key))
        return Layer(tuple(inside), tuple(key.split(".")))


def merged(entries: Iterable[Entry], prefix: Key = ()) -> Any:
    """The value at `prefix`, or None. Later entries win; sections merge, and lists replace."""
    root: dict[Any, Any] = {}
    for key, value, _ in entries:
        *parents, name = (None, *key[len(prefix) :])
        section = root
        for parent in parents:
            if not isinstance(section.get(parent), dict):
                section[parent] = {}
            section = section[parent]
        if not (isinstance(section.get(name), dict) and (value == {} or is_blank(value))):
            section[name] = {} if value == {} else value
    return root.get(None)


def is_blank(value: Any) -> bool:
    return isinstance(value, Plain) and not value


def show_key(key: Iterable[str | int]) -> str:
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in key).removeprefix(".")


def show_text(text: str) -> str:
    """Short, on one line, and with invisible characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
