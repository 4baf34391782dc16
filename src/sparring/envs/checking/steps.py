"""Checks the result of one reset or step against the game's spec."""

import functools
import operator
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.core.errors import GameError
from sparring.core.forms import path_of
from sparring.core.spaces import ObservationField, name_fields
from sparring.core.user_code import where_defined
from sparring.envs.checking.findings import Findings
from sparring.envs.python.contract import PythonEnv, SeatView, StepResult
from sparring.envs.python.gym_spaces import leaves
from sparring.envs.python.plain_adapter import PlainGame
from sparring.envs.workers.step_writer import ContractError, nothing_allowed, shaped, wrong_movers

_TOO_LARGE = "Observations are read as float32, which ends at 3.4e38. Scale it down."


class StepChecker:
    """Records a problem if play can go on after it, and raises GameError otherwise."""

    def __init__(self, game: PythonEnv, findings: Findings) -> None:
        self._spec, self._findings = game.spec, findings
        self._game = game
        # By seat and path, where the library has Gymnasium's spaces.
        self._declared = {
            (seat, path): space
            for seat, own in enumerate(getattr(game, "spaces", ()))
            for path, space in leaves(own.observation_space)
        }

    def movers(self, result: StepResult, is_first: bool) -> list[np.ndarray]:
        """Copies of the movers' seats, observations and masks."""
        is_over = result.is_over
        if is_over and is_first:
            raise GameError(
                "The game is already over after reset(). Restore everything that step() changes "
                "in reset(), and not only in __init__."
            )
        if result.terminated:
            return []
        if result.truncated and not self._spec.truncates:
            self._findings.warn(
                "truncates",
                "The game was truncated, though its spec has truncates=False, so training treats "
                "the time limit as a real ending. Set truncates=True.",
            )
        count = len(result.views)
        if not is_over and count != 1 and not (count and self._spec.simultaneous):
            raise GameError(f"The game {wrong_movers(count)}")
        shown = []
        for view in result.views:
            if result.alive is not None and not result.alive[view.seat] and not is_over:
                self._findings.warn(
                    "alive", f"Seat {view.seat} must move, but is not alive. Make the two agree."
                )
            shown += [np.array(view.seat), *self._observation(view), self._mask(view, is_over)]
        return shown

    def reward(self, result: StepResult) -> np.ndarray:
        """The rewards, as [seats, signals]."""
        seats, signals = self._spec.seats, len(self._spec.signals)
        if result.reward is None:
            return np.zeros((seats, signals))
        try:
            reward = shaped(result.reward, (seats, signals)[: 1 + (signals > 1)], "rewards")
        except ContractError:
            self._findings.stop(
                "reward type",
                f"The seats' rewards were {list(result.reward)!r:.80}. Give each seat one number.",
            )
            return np.zeros((seats, signals))
        reward = reward.reshape(seats, signals)
        if not (finite := _is_finite(reward)).all():
            seat = np.argwhere(~finite)[0, 0]
            self._findings.stop(
                "reward", f"Seat {seat} got a reward of {reward[~finite][0]}. Make it finite."
            )
        return np.where(finite, reward, 0.0)

    def _observation(self, view: SeatView) -> list[np.ndarray]:
        fields, arrays = self._spec.role_of(view.seat).given, []
        for field in fields:
            if (values := self._entry(view, field)) is not None:
                self._check_values(view.seat, field, values)
                arrays.append(values.copy())
        extra = set(name_fields(view.obs)) - {field.name for field in fields}
        if extra and len(arrays) == len(fields):
            self._findings.warn(
                "extra",
                f"Seat {view.seat}'s observation holds {min(extra)}, and its space does not, so "
                "the agent never sees it. Declare it, or leave it out.",
            )
        return arrays

    def _entry(self, view: SeatView, field: ObservationField) -> np.ndarray | None:
        try:
            value = functools.reduce(operator.getitem, path_of(field), view.obs)
            return shaped(value, field.shape, f"seat {view.seat} an observation ({field.name})")
        except ContractError as violation:
            problem = f"The game {violation}"
        except (LookupError, TypeError):
            problem = (
                f"Seat {view.seat}'s observation lacks {field.name}, which its space has. Add it."
            )
        self._findings.stop(("form", field.name), problem)
        return None

    def _check_values(self, seat: int, field: ObservationField, values: np.ndarray) -> None:
        whose = f"Seat {seat}'s observation ({field.name})"
        if not (finite := _is_finite(values)).all():
            value = values[~finite][0]
            fix = _TOO_LARGE if np.isfinite(value) else "Make every entry finite, with no NaN."
            if self._findings.has(("finite", field.name)):
                return
            game = self._game
            place = where_defined(game.env, "observe") if isinstance(game, PlainGame) else ""
            self._findings.stop(("finite", field.name), f"{whose} holds {value}{place}. {fix}")
            return
        space = self._declared.get((seat, path_of(field)))
        dtype = np.dtype(field.dtype) if space is None else space.dtype
        if dtype.kind != "f" and values.dtype.kind == "f":
            self._findings.warn(
                ("dtype", field.name),
                f"{whose} has dtype {values.dtype}, where its space says {dtype}, so any fraction "
                "is lost. Make them agree.",
            )
        low, high = _limits(field, space)
        narrowed = values.astype(dtype) if dtype.kind == "f" else values  # as its bounds were
        if (outside := (narrowed < low) | (narrowed > high)).any():
            low, high = (np.broadcast_to(edge, field.shape)[outside][0] for edge in (low, high))
            is_lost = field.dtype == "bool" or field.categories is not None
            self._findings.warn(
                ("range", field.name),
                f"{whose} holds {values[outside][0]:g}, outside its space's {low:g} to {high:g}. "
                + "The agent cannot tell it from other values. " * is_lost
                + "Widen the space, or keep within it.",
            )

    def _mask(self, view: SeatView, is_over: bool) -> np.ndarray:
        space = self._spec.role_of(view.seat).action
        if view.legal is None:
            return np.ones(space.choices, bool)
        try:
            mask = shaped(view.legal, (space.choices,), f"seat {view.seat} an action mask")
        except ContractError as violation:
            raise GameError(f"The game {violation} A mask has a 0 or 1 for each action.") from None
        if (odd := (mask != 0) & (mask != 1)).any():
            self._findings.warn(
                "mask values",
                f"Seat {view.seat}'s action mask holds {mask[odd][0]}, which counts as legal. "
                "Write 1 for a legal action, and 0 for any other.",
            )
        branches = np.split(mask, np.cumsum(space.branches, dtype=int))[:-1]
        if not is_over and not all(branch.any() for branch in branches):
            raise GameError(f"The game {nothing_allowed(view.seat)}")
        return mask.astype(bool)


def _is_finite(values: np.ndarray) -> np.ndarray:
    """As a float32, which is what a network gets."""
    return np.abs(values.astype(float)) <= np.finfo(np.float32).max


def _limits(field: ObservationField, space: Any) -> tuple[Any, Any]:
    if isinstance(space, spaces.Box):
        return space.low, space.high
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    if isinstance(space, spaces.MultiBinary):
        return 0, 1
    if field.categories:
        return field.start, field.start + field.categories - 1
    return -np.inf, np.inf
