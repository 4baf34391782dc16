"""Merge layers, read their text by each setting's type, and have Pydantic validate the result."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, JsonValue, TypeAdapter, ValidationError

from sparring.config.reading import scalars
from sparring.config.reading.layers import (
    Key,
    Layer,
    Plain,
    is_blank,
    merged,
    show_key,
    show_text,
)
from sparring.core.errors import UsageError
from sparring.core.references import ReferenceText

M = TypeVar("M", bound=BaseModel)
_UNSET: Any = object()
_UNTYPED = (Any, JsonValue)
_READERS: dict[Any, Callable[[str], Any]] = {
    int: scalars.read_int,
    float: scalars.read_float,
    bool: scalars.read_bool,
    ReferenceText: scalars.read_reference,
}
_MOST_PROBLEMS = 10


def build(model: type[M], *layers: Layer) -> M:
    """The model that the layers describe. Later layers win; mappings merge and lists replace."""
    reader = _Reader(model, layers)
    return reader.validate({} if reader.value is _UNSET else reader.value)


def read_value(kind: Any, key: str, *layers: Layer, default: Any = None) -> Any:
    """The value of one dotted key as `kind`, or `default` if no layer sets it."""
    reader = _Reader(kind, [layer.section(key) for layer in layers])
    return default if reader.value is _UNSET else reader.validate(reader.value)


class _Reader:
    """Reports every value that cannot be read, each with its key and where it was written."""

    def __init__(self, kind: Any, layers: Sequence[Layer]) -> None:
        self._kind, self._prefix = kind, max((layer.prefix for layer in layers), default=())
        entries = [entry for layer in layers for entry in layer.entries]
        self._origins = {e.key[:n]: e.origin for e in entries for n in range(1, len(e.key))}
        self._origins |= {entry.key: entry.origin for entry in entries}
        # A later layer's section would hide that an earlier one gave it a value by mistake.
        self._values = {entry.key: entry.value for entry in entries if entry.value != {}}
        self._written: dict[Key, Any] = {}
        self._problems: list[str] = []
        value = merged(entries, self._prefix)
        self.value = _UNSET if value is None else self._read(kind, value, self._prefix)
        if self._problems:
            raise self._error()

    def validate(self, value: Any) -> Any:
        try:
            return TypeAdapter(self._kind).validate_python(value)
        except ValidationError as error:
            errors = error.errors()
        # Choices were matched while reading, so these only say that a union's other arm was meant.
        for detail in [each for each in errors if each["type"] != "literal_error"] or errors:
            self._explain(detail)
        raise self._error()

    def _read(self, kind: Any, value: Any, key: Key) -> Any:
        self._written[key] = value
        try:
            if isinstance(value, dict):
                return self._read_section(_arms(kind), value, key)
            return self._read_value(_arms(kind), value, key)
        except ValueError as fix:
            self._refuse(key, str(fix))
            return _UNSET

    def _read_section(self, arms: list[Any], section: dict[str, Any], key: Key) -> Any:
        if key in self._values and any(map(_takes_keys, arms)):
            self._written[key] = self._values[key]
            self._read_value(arms, self._values[key], key)
            self._written[key] = section
        models = {_kind_of(arm): arm for arm in arms if _is_model(arm)}
        values: dict[str, Any] = {}
        if not models:
            if not any(_takes_keys(arm) or arm in _UNTYPED for arm in arms):
                raise ValueError("It takes a value or a `- ` list, with no keys under it")
            inner = next((get_args(arm)[-1] for arm in arms if _takes_keys(arm)), Any)
            fields = dict.fromkeys(section, inner)
        elif len(models) > 1:  # its `kind` chooses among them, and the first is the default
            name = section.get("kind", next(iter(models)))
            values["kind"] = self._read(Literal[tuple(models)], name, (*key, "kind"))
            if values["kind"] is _UNSET:
                return _UNSET
            fields = _fields(models[values["kind"]])
        else:
            fields = _fields(*models.values())
        for name, value in section.items():
            if name in fields:
                values[name] = self._read(fields[name], value, (*key, name))
            else:
                self._refuse_key((*key, name), list(fields), models)
        return {name: value for name, value in values.items() if value is not _UNSET}

    def _read_value(self, arms: list[Any], value: Any, key: Key) -> Any:
        if any(arm in _UNTYPED for arm in arms):
            if isinstance(value, list):
                return [self._read(Any, item, (*key, at)) for at, item in enumerate(value)]
            return scalars.read_untyped(value) if isinstance(value, Plain) else value
        if is_blank(value):
            if any(map(_takes_keys, arms)):
                return _UNSET
            raise ValueError("Give it a value ([] for an empty list), or remove it")
        choices = {str(c).lower(): c for a in arms if get_origin(a) is Literal for c in get_args(a)}
        if isinstance(value, str):
            is_null = isinstance(value, Plain) and value in scalars.NULLS
            word = "none" if is_null and NoneType not in arms else value.strip().lower()
            if word in choices:
                return choices[word]
            if NoneType in arms and (is_null or (word == "none" and str not in arms)):
                return None
            if is_null:
                raise ValueError("It cannot be null: give it a value, or remove it")
        fixes = [f"Choose from {', '.join(choices)}"] if choices else []
        for arm in arms:
            if arm is not NoneType and get_origin(arm) is not Literal:
                try:
                    return self._read_as(arm, value, key)
                except ValueError as fix:
                    fixes.append(str(fix)[0].lower() + str(fix)[1:] if fixes else str(fix))
        raise ValueError("; or ".join(dict.fromkeys(fixes)))

    def _read_as(self, kind: Any, value: str | list[Any], key: Key) -> Any:
        if _takes_keys(kind):
            example = show_key((*key, next(iter(_fields(kind))) if _is_model(kind) else "NAME"))
            raise ValueError(f"It is a section: set keys in it, as `key: value`, such as {example}")
        if get_origin(kind) not in (tuple, list):
            if isinstance(value, list):
                raise ValueError("It takes one value, not a list")
            return _READERS.get(kind, str)(value.strip() if isinstance(value, Plain) else value)
        inner = get_args(kind)[0]
        if isinstance(value, str):
            if isinstance(key[-1], int) or get_origin(inner) is tuple:
                raise ValueError("Write a list of lists, such as [[0, 2], [1, 3]]")
            value = scalars.split_list(value, _arms(inner)[0])
        if str not in _arms(inner) and any(re.fullmatch(r"0\d\d", str(v)) for v in value[1:]):
            raise ValueError(scalars.COMMA)  # [1,024] is not 1 and 24
        items = [self._read(inner, item, (*key, at)) for at, item in enumerate(value)]
        return [item for item in items if item is not _UNSET]

    def _explain(self, detail: Mapping[str, Any]) -> None:
        key = self._prefix
        for part in detail["loc"]:
            if (*key, part) in self._written:  # the other parts name a union's arm, or a default
                key = (*key, part)
        message = re.sub("^(Value error|Assertion failed), ", "", detail["msg"])
        message = re.sub(r"^\w+ should", "It should", message).replace(" after validation", "")
        if detail["type"] == "missing":
            self._note(key, f"{show_key((*key, *detail['loc'][-1:]))} is not set. Give it a value.")
        elif key in self._written and key:
            self._refuse(key, message.rstrip("."))
        else:
            self._problems.append(message)

    def _refuse(self, key: Key, fix: str) -> None:
        value = self._written[key]
        shown = f" = {show_text(value)}" if isinstance(value, str) else ""
        stop = ":" if fix[:1].islower() else "."  # a validator may give only half a sentence
        self._note(key, f"{show_key(key)}{shown} is refused{stop} {fix}.")

    def _refuse_key(self, key: Key, siblings: list[str], models: Mapping[Any, Any]) -> None:
        *section, name = key
        if owners := [kind for kind, model in models.items() if name in _fields(model)]:
            chosen = self._written[(*section, "kind")]
            self._note(
                key,
                f"{show_key(key)} is not a setting of {chosen}, only of {', '.join(owners)}. "
                f"Remove it, or change {show_key((*section, 'kind'))}.",
            )
            return
        word = str(name).lower().replace("-", "_").lstrip("_")
        known = [(*section, each) for each in siblings] + list(_keys(self._kind, self._prefix))
        names = [str(each[-1]) for each in known]
        close = [word] if word in names else difflib.get_close_matches(word, siblings, 1)
        close = close or difflib.get_close_matches(word, names, 1, 0.75)
        found = dict.fromkeys(show_key(each) for each in known if each[-1] in close)
        meant = " or ".join(list(found)[: 1 if set(close) & set(siblings) else None])
        fix = f"Did you mean {meant}?" if meant else f"Choose from {', '.join(siblings)}."
        self._note(key, f"{show_text(show_key(key))} is not a setting. {fix}")

    def _note(self, key: Key, problem: str) -> None:
        origins = (self._origins.get(key[:depth]) for depth in range(len(key), 0, -1))
        origin = next(filter(None, origins), None)
        self._problems.append(f"{origin}: {problem}" if origin else problem)

    def _error(self) -> UsageError:
        lines = list(dict.fromkeys(self._problems))
        if (more := len(lines) - _MOST_PROBLEMS) > 0:
            lines[_MOST_PROBLEMS:] = [f"There are {more} more."]
        return UsageError("\n".join(lines))


def _arms(kind: Any) -> list[Any]:
    """The alternatives that a type allows, without their constraints."""
    if get_origin(kind) is Annotated:
        return _arms(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        return [arm for option in get_args(kind) for arm in _arms(option)]
    return [kind]


def _fields(model: type[BaseModel]) -> dict[str, Any]:
    return {name: field.annotation for name, field in model.model_fields.items()}


def _kind_of(model: type[BaseModel]) -> Any:
    return model.model_fields["kind"].default if "kind" in model.model_fields else None


def _keys(kind: Any, key: Key) -> Iterator[Key]:
    for model in filter(_is_model, _arms(kind)):
        for name, inner in _fields(model).items():
            yield (*key, name)
            yield from _keys(inner, (*key, name))


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _takes_keys(kind: Any) -> bool:
    return _is_model(kind) or get_origin(kind) is dict
