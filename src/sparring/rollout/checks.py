"""Checks a JAX game against its contract, with a few reductions inside the compiled program.

The checks use only what NumPy and JAX arrays share, so they also run on the host.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from sparring.agents.records import NOBODY, Movers
from sparring.core.errors import GameError
from sparring.core.spaces import EnvSpec, Role

# By message: 0 where all is well, and otherwise the seat concerned. Merge them with a maximum.
Violations = dict[str, Int[Array, "..."]]

_WHO = "<who>"
_SEAT_0 = 2  # so that padding, whose seat is NOBODY, is 1


def find_violations(
    spec: EnvSpec,
    movers: Sequence[Movers] | None,
    reward: Float[Array, "*batch seats signals"],
    final: Sequence[Movers] = (),
    playing: Bool[Array, "*batch"] | None = None,
) -> Violations:
    """In the games that are `playing`: `movers` had to move, and `final` were truncated."""
    counts = True if playing is None else playing[..., None]
    checks = _checks(spec, movers, reward, final)
    return {text: ((broken & counts) * (seat + _SEAT_0)).max() for text, broken, seat in checks}


def raise_violation(violations: Violations, game: str) -> None:
    """Each entry may hold the findings of many batches."""
    for text, found in violations.items():
        if code := int(np.max(found)):
            who = f"seat {code - _SEAT_0}" if code >= _SEAT_0 else "a row whose seat is NOBODY"
            raise GameError(f"{game} {text.replace(_WHO, who)}")


# A message, where it applies as [*batch, rows], and each row's seat.
_Check = tuple[str, Any, Any]


def _checks(
    spec: EnvSpec, movers: Sequence[Movers] | None, reward: Array, final: Sequence[Movers]
) -> Iterator[_Check]:
    text = f"gave {_WHO} a reward that is NaN or infinite. Make it finite."
    yield text, _not_finite(reward, reward.ndim - 1), np.arange(spec.seats, dtype=np.int32)
    if movers is None:
        return
    count: Any = sum((rows.seat != NOBODY).sum(-1, keepdims=True) for rows in movers)
    text = "has 0 seats to move, though it is not over. End the game, or say whose turn it is."
    yield text, count == 0, 0
    if len(movers) > 1 and not spec.simultaneous:
        text = "has several seats to move. Name one, or set simultaneous=True in its spec."
        yield text, count > 1, 0
    for role, rows in zip(spec.roles, movers, strict=True):
        yield from _seats(role, rows.seat)
        yield from _observations(role, rows, "an observation")
        edges = pairwise(accumulate(role.action.branches, initial=0))
        if allowed := [rows.legal[..., start:stop].any(-1) for start, stop in edges]:
            text = (
                f"gave {_WHO} ({role.name}) an action mask that allows nothing. Allow a pass, "
                "skip the seat, or end the game."
            )
            yield text, (sum(allowed) < len(allowed)) & (rows.seat != NOBODY), rows.seat
    for role, rows in zip(spec.roles, final, strict=False):
        for text, broken, seat in _observations(role, rows, "a final observation"):
            yield text, broken & (seat != NOBODY), seat


def _seats(role: Role, seat: Array) -> Iterator[_Check]:
    text = (
        f"named a mover of {role.name} that is none of its seats, {list(role.seats)}. "
        "Name one of them, or NOBODY."
    )
    matches = seat[..., None] == np.array(role.seats, np.int32)
    yield text, ~matches.any(-1) & (seat != NOBODY), 0
    if seat.shape[-1] > 1:
        text = f"named {_WHO} twice among the movers of {role.name}. Give each seat one row."
        yield text, matches.sum(-2) > 1, np.array(role.seats, np.int32)


def _observations(role: Role, rows: Movers, what: str) -> Iterator[_Check]:
    for name, values in rows.obs.items():
        if jnp.issubdtype(values.dtype, jnp.floating):
            text = (
                f"gave {_WHO} ({role.name}) {what} ({name}) with NaN or infinity. "
                "Make every entry finite."
            )
            yield text, _not_finite(values, rows.seat.ndim), rows.seat


def _not_finite(values: Array, kept: int) -> Array:
    return ~(abs(values) < np.inf).all(tuple(range(kept, values.ndim)))
