"""Where episodes begin and end, read from whichever conventional fields are present."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from sparring.core.errors import UsageError

Rows = np.ndarray | slice

END_FLAGS = ("terminated", "truncated", "done")


class Columns(Protocol):
    """A Batch, or a dict of arrays."""

    def __getitem__(self, name: str, /) -> np.ndarray: ...
    def __contains__(self, name: object, /) -> bool: ...
    def __iter__(self) -> Iterator[str]: ...


def _any_in_row(flags: np.ndarray) -> np.ndarray:
    return np.asarray(flags.any(axis=tuple(range(1, flags.ndim))))


def labels(columns: Columns, name: str) -> np.ndarray:
    """A field that has one value a row, as a vector."""
    if name not in columns:
        raise UsageError(f"The field {name!r} is needed here. The fields are {list(columns)}.")
    column = np.asarray(columns[name])
    if column.size != len(column):
        raise UsageError(f"{name!r} must have one value a row, not the shape {column.shape[1:]}.")
    return column.reshape(-1)


def ended(columns: Columns, rows: Rows, count: int) -> np.ndarray:
    """Whether each of the `count` chosen rows is flagged as the last of its episode."""
    flags = np.zeros(count, bool)
    for name in END_FLAGS:
        if name in columns:
            flags |= _any_in_row(columns[name][rows] != 0)
    return flags


def is_boundary(columns: Columns, rows: np.ndarray, following: np.ndarray) -> np.ndarray:
    """Whether each of `following` is not the continuation of that row's agent and episode."""
    breaks = ended(columns, rows, len(rows))
    for name, differs in (("episode", np.not_equal), ("agent", np.not_equal), ("step", np.greater)):
        if name in columns:
            breaks |= _any_in_row(differs(columns[name][rows], columns[name][following]))
    return breaks


def time_order(columns: Columns, count: int) -> np.ndarray:
    """The rows by episode, agent and step. Ties keep their order."""
    # Without `episode`, sorting by `step` would shuffle episodes together.
    names = ("step", "agent", "episode") if "episode" in columns else ("agent",)
    by = [labels(columns, name) for name in names if name in columns]
    return np.lexsort(by) if by else np.arange(count)


def spans(columns: Columns, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and stop, within `order`, of each agent's part in each episode."""
    if not len(order):
        return order, order
    cuts = np.flatnonzero(is_boundary(columns, order[:-1], order[1:])) + 1
    return np.append(0, cuts), np.append(cuts, len(order))


def finished(columns: Columns, count: int) -> tuple[np.ndarray, int]:
    """Which rows are of episodes that have ended for all their agents, and how many those are."""
    order = time_order(columns, count)
    starts, stops = spans(columns, order)
    lasts = order[stops - 1]
    episode = labels(columns, "episode")[lasts] if "episode" in columns else lasts
    over = ~np.isin(episode, episode[~ended(columns, lasts, len(lasts))])
    rows = np.zeros(count, bool)
    rows[order] = np.repeat(over, stops - starts)
    return rows, len(np.unique(episode[over]))
