"""Fields with a varying number of teammates a row."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparring.core.errors import UsageError
from sparring.data.batch import Batch
from sparring.data.checks import as_array

Teammates = Mapping[Any, Any] | Sequence[Any]


class Team(NamedTuple):
    values: np.ndarray  # (rows, teammates, ...), zero where one is absent
    mask: np.ndarray  # (rows, teammates), true where one is present
    ids: tuple[Hashable, ...]  # whose each column is


def by_id(name: str, teammates: Teammates) -> dict[Hashable, np.ndarray]:
    """One row's teammates. Those in a list have their places as ids."""
    if not isinstance(teammates, Iterable):
        raise UsageError(f"A row of {name!r} must be a list of teammates, or a mapping by id.")
    entries = teammates.items() if isinstance(teammates, Mapping) else enumerate(teammates)
    return {key: as_array(name, value) for key, value in entries}


def pad_teams(rows: Iterable[Teammates], ids: Iterable[Hashable] | None = None) -> Team:
    """Pad rows that have varying numbers of teammates into one array.

    Args:
        rows: Each row's teammates, as a list or as a mapping by id.
        ids: The order of the columns. The default is the order in which ids first appear. An id
            keeps its column when other teammates leave.

    Returns:
        A named tuple: `values` shaped (rows, teammates, ...), a `mask` of the teammates that are
            present, and the `ids` of the columns.
    """
    teams = [by_id("teammates", row) for row in rows]
    seen = dict.fromkeys(key for team in teams for key in team)
    column = {key: place for place, key in enumerate(seen if ids is None else dict.fromkeys(ids))}
    if unknown := [key for key in seen if key not in column]:
        raise UsageError(f"The teammate {unknown[0]!r} is not in ids. Add it, or leave ids out.")
    mask = np.zeros((len(teams), len(column)), bool)
    if not seen:
        return Team(np.zeros(mask.shape, np.float32), mask, tuple(column))
    present = Batch.concatenate(
        {"teammates": value[None]} for team in teams for value in team.values()
    )["teammates"]
    places = (
        [row for row, team in enumerate(teams) for _ in team],
        [column[key] for team in teams for key in team],
    )
    values = np.zeros((*mask.shape, *present.shape[1:]), present.dtype)
    values[places], mask[places] = present, True
    return Team(values, mask, tuple(column))
