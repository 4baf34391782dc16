"""Converts observations and actions between a game library's structure and Sparring's arrays."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from sparring.core.spaces import ActionForm, ActionSpace, ObservationField


def library_actions(space: ActionSpace, discrete: np.ndarray, continuous: np.ndarray) -> Any:
    """A batch of actions as the library lays them out, with the batch axis on every array."""
    left = {"labels": discrete, "box": continuous}

    def build(form: ActionForm) -> Any:
        if form.kind == "dict":
            return dict(zip(form.keys, map(build, form.parts), strict=True))
        if form.kind == "tuple":
            return tuple(map(build, form.parts))
        size = math.prod(form.shape)
        values, left[form.kind] = left[form.kind][:, :size], left[form.kind][:, size:]
        if form.starts:
            values = values + form.starts
        if form.limits:
            low, high = np.array(form.limits, float).T  # None becomes NaN, which limits nothing
            values = np.fmin(np.fmax(values, low), high)
        return values.astype(form.dtype).reshape(len(values), *form.shape)

    return build(form_of(space))


def flat_action(space: ActionSpace, action: Any) -> tuple[np.ndarray, np.ndarray]:
    """One action in the library's form, as (branches, vector). A ValueError says what is wrong."""
    found: dict[str, list[Any]] = {"labels": [], "box": []}
    for form, value in _leaves(form_of(space), action):
        values = np.asarray(value)
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise ValueError("an action holds finite numbers")
        if values.size != math.prod(form.shape):
            raise ValueError(f"it should have shape {form.shape}")
        if form.kind == "labels" and (values % 1).any():
            raise ValueError("a choice is a whole number")
        found[form.kind].extend(values.ravel() - (form.starts or 0))
    return np.array(found["labels"], np.int64), np.array(found["box"], np.float32)


def form_of(space: ActionSpace) -> ActionForm:
    if space.form:
        return space.form
    count, size = len(space.branches), len(space.bounds)
    labels = ActionForm(kind="labels", shape=() if count == 1 else (count,), dtype="int32")
    shape = (size,) if space.box_shape is None else space.box_shape
    box = ActionForm(kind="box", shape=shape, dtype="float32")
    if count and size:
        return ActionForm(kind="dict", keys=("discrete", "continuous"), parts=(labels, box))
    return labels if count else box


def library_observation(fields: tuple[ObservationField, ...], arrays: Mapping[str, Any]) -> Any:
    """Undo `name_fields`."""

    def build(entries: list[tuple[tuple, Any]]) -> Any:
        if not entries[0][0]:
            return entries[0][1]
        parts = {
            key: build([(path[1:], array) for path, array in entries if path[0] == key])
            for key in dict.fromkeys(path[0] for path, _ in entries)
        }
        return tuple(parts.values()) if list(parts) == list(range(len(parts))) else parts

    return build([(path_of(field), arrays[field.name]) for field in fields])


def rows_of(batch: Any) -> list[Any]:
    """Nested dicts and tuples of batched arrays, as one such tree a row."""
    if isinstance(batch, dict):
        return [dict(zip(batch, row, strict=True)) for row in rows_of(tuple(batch.values()))]
    if isinstance(batch, tuple):
        return list(zip(*map(rows_of, batch), strict=True))
    if batch.ndim > 1:
        return list(batch)
    return (
        [row.reshape(()) for row in batch[:, None]] if batch.dtype.kind == "f" else batch.tolist()
    )


def path_of(field: ObservationField) -> tuple[int | str, ...]:
    """The keys that lead to the field in the library's observation."""
    if field.path is not None:
        return field.path
    return tuple(int(key) if key.isdecimal() else key for key in field.name.split(".")[1:])


def _leaves(form: ActionForm, action: Any) -> Iterator[tuple[ActionForm, Any]]:
    if not form.parts:
        yield form, action
    for key, part in zip(form.keys or range(len(form.parts)), form.parts, strict=True):
        try:
            entry = action[key]
        except (LookupError, TypeError):
            raise ValueError(f"it should be a {form.kind} with the entry {key!r}") from None
        yield from _leaves(part, entry)
