"""The records that pass between a worker and the trainer: one a game, of fixed size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.core.spaces import NOBODY, EnvSpec, Role

START = np.dtype([("seed", "u4"), ("used", "?"), ("autoreset", "?")])


def row_layout(role: Role) -> np.dtype:
    """One mover's seat, observation and mask."""
    obs = [(field.name, field.dtype, field.shape) for field in role.observation]
    return np.dtype([("seat", "i4"), ("obs", obs), ("legal", "?", (role.action.choices,))], True)


def move_layout(role: Role) -> np.dtype:
    branches, size = len(role.action.branches), len(role.action.bounds)
    return np.dtype([("discrete", "i4", (branches,)), ("continuous", "f4", (size,))])


def moves_layout(spec: EnvSpec) -> np.dtype:
    return np.dtype([(role.name, move_layout(role), (spec.movers(role),)) for role in spec.roles])


def packed_moves(actions: Sequence[tuple[Any, Any]], xp: Any) -> Any:
    """Each role's (discrete, continuous) as int32 words, a row a game, in `moves_layout`.

    `xp` is `jax.numpy`: a compiled program packs them, since each array that leaves it costs time.
    """
    words = [
        xp.concatenate([discrete, continuous.view(np.int32)], -1).reshape(len(discrete), -1)
        for discrete, continuous in actions
    ]
    return xp.concatenate(words, -1, dtype=np.int32)


def step_layout(spec: EnvSpec) -> np.dtype:
    """`movers` are those of the next game once one ends; `final` are the truncated seats."""
    movers = [(role.name, row_layout(role), (spec.movers(role),)) for role in spec.roles]
    parts: list[Any] = [
        ("movers", movers),
        ("reward", "f4", (spec.seats, len(spec.signals))),
        ("alive", "?", (spec.seats,)),
        ("terminated", "?"),
        ("truncated", "?"),
    ]
    if spec.truncates:
        parts.append(("final", movers))
    if spec.truncates and spec.seats > 1:
        parts.append(("cut_off", "?", (spec.seats,)))
    return np.dtype(parts, True)


def blank_steps(spec: EnvSpec, count: int) -> np.ndarray:
    """Records in which nobody moves and nothing has happened."""
    records = np.zeros(count, step_layout(spec))
    records["alive"] = True
    for part in ("movers", "final")[: 1 + spec.truncates]:
        for role in spec.roles:
            rows = records[part][role.name]
            rows["seat"], rows["legal"] = NOBODY, True
    return records


def bot_request_layout(role: Role, state: np.dtype | None = None) -> np.dtype:
    """A row for a bot to answer. `bot` is its place among the bots' names.

    `state` is a JAX game's, if a bot asks for it. A Python game is in the worker already.
    """
    fields = [("bot", "i4"), ("game", "i4"), ("seed", "u4"), ("is_first", "?")]
    return np.dtype(
        [*fields, ("mover", row_layout(role)), ("state", [] if state is None else state)], True
    )
