"""Layers from YAML files, command-line arguments and Python values."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import BaseModel

from sparring.config.reading.building import read_value
from sparring.config.reading.layers import Entry, Key, Layer, Plain, merged, show_key, show_text
from sparring.core.errors import UsageError
from sparring.core.paths import user_path
from sparring.core.references import fresh_reference
from sparring.store.formats import check_version

MAX_BYTES = 1_000_000
MAX_VALUES = 20_000  # counted with aliases expanded
MAX_DEPTH = 32
PART_KEYS = ("network.kind", "learner.kind", "league.sampler")  # may name a user's own code
_V1_MAX_STEPS = 10_000  # version 1 wrote this default into every config
# Where version 1 wrote the first key, a newer setting that it lacked is off.
_NOT_IN_V1: dict[str, tuple[str, Any]] = {
    "network.kind": ("network.symmetries", []),
    "learner.average_pull": ("learner.uniform_pull", 0.0),
}
_USERS_NAMES = {"kwargs", "replay_from"}  # under these, a quoted key may hold dots
_COLON = "Write each setting as `key: value`, with a colon and then a space"


class _Loader(yaml.BaseLoader):
    """Guesses no types: YAML 1.1 would read 010 as eight, 1:30 as ninety and 1e-5 as text."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return ""


def file_layer(path: str | os.PathLike[str]) -> Layer:
    """The settings in a YAML file, once its `format_version` has been checked and removed."""
    root = _compose_file(user_path(path))
    layer = Layer(_Flattener(str(path), lines=True).flatten(root))
    if (version := read_value(int, "format_version", layer)) is not None:
        check_version("config", version, str(path))
    if version == 1 and read_value(int, "eval.max_steps", layer) == _V1_MAX_STEPS:
        layer = layer.without("eval.max_steps")
    for written, (newer, off) in _NOT_IN_V1.items():
        if version == 1 and layer.has(written) and not layer.has(newer):
            layer = Layer(layer.entries + mapping_layer({newer: off}, str(path)).entries)
    return layer.without("format_version")


def argument_layer(arguments: Iterable[str]) -> Layer:
    """Settings typed as `key=value`. A value in brackets, braces or quotes is read as YAML."""
    entries: list[Entry] = []
    for argument in arguments:
        origin = f"argument {show_text(argument)}"
        key, equals, text = (part.strip() for part in argument.partition("="))
        if not (key and equals):
            raise UsageError(f"{origin}: write key=value with no spaces, as in learner.lr=1e-4.")
        node: yaml.Node = yaml.ScalarNode("", text)
        if text.startswith(("[", "{", "'", '"')):
            # What does not parse stays text, which is an error only if the setting takes none.
            with suppress(yaml.YAMLError, RecursionError, ValueError, OverflowError):
                node = yaml.compose(text, _Loader) or node
        entries += _Flattener(origin).flatten(node, _split(key, origin))
    return Layer(_once_each(entries))


def mapping_layer(mapping: Mapping[str, Any], origin: str = "overrides") -> Layer:
    """Python values under dotted keys, in nested mappings, or both."""
    if not isinstance(mapping, Mapping):
        raise UsageError(f"{origin}: give a dict, such as {{'learner.lr': 1e-4}}.")
    return Layer(_Flattener(origin).flatten(mapping))


def _compose_file(path: Path) -> yaml.Node:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        cause = "it is a folder" if path.is_dir() else str(error.strerror).lower()
        raise UsageError(f"{path} cannot be read: {cause}. Name a YAML file.") from None
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path} is over 1 MB, the limit for a config. Is it the right file?")
    try:
        documents = [node for node in yaml.compose_all(content, _Loader) if node.value != ""]
    except yaml.MarkedYAMLError as error:
        marks: Any = (error.problem_mark, error.context_mark)
        line = marks[0].get_snippet(indent=0).splitlines()[0]
        # YAML often notices a mistake one line late, and it may be an invisible character.
        lines = marks[0].buffer.removeprefix("\ufeff").splitlines()
        earlier = list(filter(None, lines[: marks[0].line]))
        before = f" and the one before, {show_text(earlier[-1])}" if earlier else ""
        start = f", {error.context} from line {marks[1].line + 1}" if marks[1] else ""
        raise UsageError(
            f"{path}, line {marks[0].line + 1}: cannot read {show_text(line)}: {error.problem}"
            f"{start}. Check this line{before}. Write `key: value`, indent with spaces, close "
            "brackets, and quote text with symbols."
        ) from None
    except yaml.YAMLError:
        raise UsageError(f"{path} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
    except RecursionError:
        raise UsageError(f"{path} is nested over {MAX_DEPTH} deep. Flatten it.") from None
    except (ValueError, OverflowError):  # PyYAML hands the digits after \U straight to chr()
        raise UsageError(f"{path} has a bad backslash escape. Use single quotes.") from None
    if not documents:
        raise UsageError(f"{path} holds no settings. {_COLON}.")
    place = f"{path}, line {documents[:2][-1].start_mark.line + 1}"
    if len(documents) > 1:
        raise UsageError(f"{place}: a second document starts. Remove the `---`.")
    if not isinstance(documents[0], yaml.MappingNode):
        raise UsageError(f"{place}: this is not a mapping of settings. {_COLON}.")
    return documents[0]


class _Flattener:
    """Turns YAML nodes or Python values into entries, within the limits on size."""

    def __init__(self, source: str, lines: bool = False) -> None:
        self._source, self._lines, self._count = source, lines, itertools.count(1)

    def flatten(self, value: Any, key: Key = ()) -> tuple[Entry, ...]:
        return _once_each(self._walk(value, key, self._origin(value)))

    def _origin(self, node: Any) -> str:
        return f"{self._source}, line {node.start_mark.line + 1}" if self._lines else self._source

    def _walk(self, value: Any, key: Key, origin: str) -> Iterator[Entry]:
        if next(self._count) > MAX_VALUES or len(key) > MAX_DEPTH:
            raise UsageError(
                f"{origin}: {key[0]} passes the limit of {MAX_VALUES} values, nested {MAX_DEPTH} "
                "deep. Shorten it, and remove anything that contains itself."
            )
        if isinstance(value, yaml.Node) and value.tag:
            raise UsageError(f"{origin}: {show_key(key)} has the YAML tag {value.tag}. Remove it.")
        if isinstance(value, BaseModel):
            value = value.model_dump()
        elif isinstance(value, np.ndarray):
            value = list(value) if value.ndim else value[()]
        elif callable(value) and show_key(key) in PART_KEYS:
            value = fresh_reference(value)

        if isinstance(value, yaml.MappingNode | Mapping):
            yield Entry(key, {}, origin)
            for name, child, place in self._children(value, origin):
                is_whole = not isinstance(name, Plain) and not _USERS_NAMES.isdisjoint(key)
                parts = (name,) if is_whole else _split(name, place)
                yield from self._walk(child, (*key, *parts), place)
        elif isinstance(value, yaml.SequenceNode | list | tuple | range):
            children = enumerate(value.value if isinstance(value, yaml.Node) else value)
            items = [merged(self.flatten(c, (*key, i)), (*key, i)) for i, c in children]
            yield Entry(key, items, origin)
        elif isinstance(value, yaml.ScalarNode):
            yield Entry(key, self._text(value), origin)
        elif isinstance(value, str | os.PathLike):
            yield Entry(key, str(os.fsdecode(value)), origin)
        elif value is None or isinstance(value, int | float | np.number | np.bool_):
            yield Entry(key, Plain("null" if value is None else str(value)), origin)
        else:
            raise UsageError(
                f"{origin}: {show_key(key)} is a {type(value).__name__}, which a config cannot "
                "store. Give a number, text, True, False, None, or a list or dict of them."
            )

    def _children(self, value: Any, origin: str) -> Iterator[tuple[str, Any, str]]:
        """Each key's name, value and origin."""
        if isinstance(value, Mapping):
            for name, child in value.items():
                if not isinstance(name, str):
                    raise UsageError(f"{origin}: the key {name!r} is not text. Put it in quotes.")
                yield name, child, origin
            return
        for node, child in value.value:
            place = self._origin(node)
            if not isinstance(node, yaml.ScalarNode) or node.tag:
                raise UsageError(f"{place}: a key must be a plain name. {_COLON}.")
            if node.value == "<<" and not node.style:
                raise UsageError(f"{place}: `<<` is not supported. Write the keys out.")
            if value.flow_style and child.value == "" and not child.style:  # as in {low: 0,5}
                raise UsageError(
                    f"{place}: {show_text(node.value)} has no value. {_COLON}, and decimals as 0.5."
                )
            yield self._text(node), child, place

    def _text(self, node: yaml.ScalarNode) -> str:
        if node.style:
            return node.value
        if self._lines:  # YAML would silently take either of these as part of the text
            place = f"{self._origin(node)}: cannot read {show_text(node.value)}"
            if node.end_mark.line > node.start_mark.line and node.value:
                raise UsageError(f"{place}, which runs over several lines. {_COLON}.")
            if not node.value.rstrip().isprintable():
                raise UsageError(f"{place}. Retype its invisible character, or put it in quotes.")
        return Plain(node.value.strip())


def _split(name: str, origin: str) -> tuple[str, ...]:
    parts = tuple(name.split("."))
    if not all(parts) or "=" in name:
        raise UsageError(f"{origin}: {show_text(name)} is not a key. Write one like learner.lr.")
    return parts


def _once_each(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    """Refuse a key that comes twice, or that is both a value and the section of another."""
    seen: dict[Key, Entry] = {}
    values: dict[Key, Entry] = {}
    sections: dict[Key, Entry] = {}
    for entry in entries:
        parents = [entry.key[:depth] for depth in range(len(entry.key))]
        is_value = entry.value != {} and not entry.is_blank
        clashes = [(entry.key, seen), *((parent, values) for parent in parents)]
        for key, earlier in clashes + [(entry.key, sections)] * is_value:
            if key in earlier:
                raise UsageError(
                    f"{entry.origin}: {show_key(key)} is given twice "
                    f"(also in {earlier[key].origin}). Keep one."
                )
        seen[entry.key] = entry
        values.update({entry.key: entry} if is_value else {})
        sections.update(dict.fromkeys(parents, entry))
    return tuple(seen.values())
