"""Writing observations and masks into a batch of records, and refusing what does not fit."""

import functools
import operator
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from sparring.core.forms import path_of
from sparring.core.spaces import SEAT, EnvSpec, ObservationField, Role
from sparring.envs.python.contract import SeatView


class ContractError(Exception):
    """A game or bot gave something that cannot be used. The text follows its name."""


class _Place(NamedTuple):
    """Where one seat's view goes, in each game's record."""

    seat: np.ndarray
    obs: list[tuple[ObservationField, tuple[Any, ...], np.ndarray, bool]]  # last: holds no floats
    legal: np.ndarray
    number: tuple[np.ndarray, int] | None  # the SEAT field, and its value


class StepWriter:
    """Writes views into the `movers` or the `final` of a batch of records."""

    def __init__(self, spec: EnvSpec, records: np.ndarray) -> None:
        self._spec, self._records, self._has_masks = spec, records, False
        # Each view is made once, as making it costs more than checking a small batch.
        by_role = [(role, records[role.name]) for role in spec.roles]
        self._floats = [
            (field, rows["seat"], rows["obs"][field.name])
            for role, rows in by_role
            for field in role.given
            if np.dtype(field.dtype).kind == "f"
        ]
        self._branches = [
            (rows["seat"], rows["legal"][..., start:stop])
            for role, rows in by_role
            for start, stop in pairwise(accumulate(role.action.branches, initial=0))
        ]
        self._places = {seat: self._place(role, seat) for role in spec.roles for seat in role.seats}
        self._waiting: dict[int, list[tuple]] = {seat: [] for seat in self._places}

    def write(self, game: int, views: Iterable[SeatView]) -> None:
        """They wait for `flush`, as NumPy writes many rows far faster than it does one by one."""
        for view in views:
            self._waiting[view.seat].append((game, *view))

    def write_batch(self, obs: Any, legal: Any, moving: np.ndarray) -> np.ndarray | None:
        """Seat 0's views in the games that are `moving`. Returns the masks of all the games."""
        seats, columns, masks, _ = self._places[0]
        rows = slice(None) if np.count_nonzero(moving) == len(moving) else moving
        seats[rows] = 0
        for field, path, column, is_integer in columns:
            values = _entry(obs, path, 0) if path else obs
            if getattr(values, "shape", None) != column.shape:
                values = shaped(values, column.shape, f"a batch of observations ({field.name})")
            values = values[rows]
            if is_integer and _has_nan_or_infinity(values):
                raise _not_finite(0, field)
            column[rows] = values
        if legal is not None:
            legal = shaped(legal, masks.shape, "a batch of action masks").astype(bool)
            masks[rows], self._has_masks = legal[rows], True
        return legal

    def flush(self, must_move: bool = True) -> None:
        """Write the views that wait, and check the whole batch."""
        for seat, waiting in self._waiting.items():
            if waiting:
                games, _, observations, masks = zip(*waiting, strict=True)
                waiting.clear()
                self._write_seat(seat, np.array(games), observations, masks)
        for field, seats, values in self._floats:
            if not (finite := np.isfinite(values)).all():
                raise _not_finite(seats[tuple(np.argwhere(~finite)[0, :2])], field)
        for seats, legal in self._branches if must_move and self._has_masks else ():
            if not (allowed := legal.any(-1)).all():
                raise nothing_allowed(seats[~allowed][0])

    def _write_seat(
        self, seat: int, games: np.ndarray, observations: Sequence[Any], legal: Sequence[Any]
    ) -> None:
        seats, columns, masks, number = self._places[seat]
        seats[games] = seat
        for field, path, column, is_integer in columns:
            entries = [_entry(obs, path, seat) for obs in observations] if path else observations
            values = _stacked(entries, field.shape, f"seat {seat} an observation ({field.name})")
            if is_integer and _has_nan_or_infinity(values):  # which the cast would hide
                raise _not_finite(seat, field)
            column[games] = values
        if given := [mask for mask in legal if mask is not None]:
            rows = games[[mask is not None for mask in legal]]
            masks[rows] = _stacked(given, masks.shape[1:], f"seat {seat} an action mask")
            self._has_masks = True
        if number:
            number[0][games] = number[1]

    def _place(self, role: Role, seat: int) -> _Place:
        rows = self._records[role.name][:, role.seats.index(seat) * self._spec.simultaneous]
        columns = ((field, rows["obs"][field.name]) for field in role.given)
        obs = [(field, path_of(field), each, each.dtype.kind != "f") for field, each in columns]
        number = (rows["obs"][SEAT], role.seats.index(seat)) if role.sees_seat else None
        return _Place(rows["seat"], obs, rows["legal"], number)


def shaped(value: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    """`value` as an array of numbers with this shape. `what` says who was given what."""
    try:
        array = np.asarray(value)
    except ValueError:  # rows of unequal lengths
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise ContractError(f"gave {what} that is not an array of numbers: {value!r:.80}.")
    if array.shape != shape:
        raise ContractError(
            f"gave {what} of shape {array.shape}, where its space says {shape}. Make them agree."
        )
    return array


def nothing_allowed(seat: int) -> ContractError:
    return ContractError(
        f"gave seat {seat} an action mask that allows nothing. Allow a pass, skip the seat, or "
        "end the game."
    )


def wrong_movers(count: int) -> ContractError:
    return ContractError(
        f"has {count} seats to move, though it is not over. End the game, or say whose turn it is."
    )


def _stacked(rows: Sequence[Any], shape: tuple[int, ...], what: str) -> np.ndarray:
    return np.array(
        [row if getattr(row, "shape", None) == shape else shaped(row, shape, what) for row in rows]
    )


def _has_nan_or_infinity(value: Any) -> bool:
    array = np.asarray(value)
    return array.dtype.kind == "f" and not np.isfinite(array).all()


def _not_finite(seat: int, field: ObservationField) -> ContractError:
    return ContractError(
        f"gave seat {seat} an observation ({field.name}) with NaN or infinity. "
        "Make every entry finite, and within the ±3.4e38 of float32."
    )


def _entry(obs: Any, path: Sequence[Any], seat: int) -> Any:
    try:
        return functools.reduce(operator.getitem, path, obs)
    except (LookupError, TypeError):
        name = "".join(f"[{key!r}]" for key in path)
        raise ContractError(
            f"gave seat {seat} an observation without {name}, which its space has."
        ) from None
