"""Making a batch one step at a time."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sparring.core.errors import UsageError
from sparring.data.batch import Batch
from sparring.data.checks import as_array, named, require_mapping, same_layout
from sparring.data.teams import by_id, pad_teams


class Builder:
    """Builds a `Batch` one step at a time. A step's fields may arrive in several appends.

    A field named in `teams` holds a value for each teammate. It is padded by `pad_teams`, and the
    batch gains its mask as `NAME.mask`.
    """

    def __init__(self, teams: Iterable[str] = ()) -> None:
        self._teams = {teams} if isinstance(teams, str) else set(teams)
        self._steps: dict[str, list[Any]] = {}
        self._examples: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        """The steps that have all their fields."""
        return min(self.lengths().values(), default=0)

    def lengths(self) -> dict[str, int]:
        """Return how many values each field has."""
        return {name: len(values) for name, values in self._steps.items()}

    def append(self, step: Mapping[str, Any]) -> None:
        """Copy one value for each given field. The values have no row axis."""
        require_mapping(step)
        examples = dict(self._examples)

        def kept(name: str, array: np.ndarray) -> np.ndarray:
            row = array.copy()
            same_layout(name, examples.setdefault(name, row[None]), row[None])
            return row

        plain = {name: value for name, value in step.items() if name not in self._teams}
        values: dict[str, Any] = {
            name: kept(name, as_array(name, value)) for name, value in named(plain)
        }
        for name in filter(self._teams.__contains__, step):
            values[name] = {key: kept(name, each) for key, each in by_id(name, step[name]).items()}
        self._examples = examples
        for name, value in values.items():
            self._steps.setdefault(name, []).append(value)

    def check(self) -> None:
        """Raise `UsageError` if the fields have unequal lengths."""
        lengths = self.lengths()
        if len(set(lengths.values())) > 1:
            raise UsageError(f"The fields have unequal lengths, {lengths}. Append what is missing.")

    def build(self) -> Batch:
        """Check the lengths, and return the steps so far. The builder keeps them until `clear`."""
        self.check()
        fields = {}
        for name, values in self._steps.items():
            if name not in self._teams:
                fields[name] = np.stack(values)
            elif f"{name}.mask" in self._steps:
                raise UsageError(f"'{name}.mask' is made from the team {name!r}. Rename yours.")
            else:
                fields[name], fields[f"{name}.mask"], _ = pad_teams(values)
        return Batch(fields)

    def clear(self) -> None:
        """Empty the builder."""
        self._steps, self._examples = {}, {}
