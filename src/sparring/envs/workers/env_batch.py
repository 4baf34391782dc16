"""Some copies of a Python game, stepped together into one batch of records."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sparring.core.forms import form_of, library_actions, rows_of
from sparring.core.spaces import EnvSpec
from sparring.envs.python.contract import PythonEnv, SeatView, StepResult
from sparring.envs.python.seeds import reset_seeds
from sparring.envs.workers.records import START, blank_steps, moves_layout, step_layout
from sparring.envs.workers.step_writer import ContractError, StepWriter, shaped, wrong_movers

BegunStep = tuple[int, Sequence[int], Callable[[], StepResult]]  # the game, its movers, the rest


class Activity:
    """What a worker is doing, for the error message if that fails or hangs."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.seats: Sequence[int] = ()  # whose move it is; none while a game starts
        self.calls = 0

    def __str__(self) -> str:
        seats = ", ".join(map(str, self.seats))
        return (
            f"on the move of seat{'s' * (len(self.seats) > 1)} {seats}" if seats else "in reset()"
        )


class EnvBatch(ABC):
    """With autoreset, a new game starts when one ends. Without it, that game stays over."""

    def __init__(self, spec: EnvSpec, activity: Activity) -> None:
        self.games: dict[int, PythonEnv] = {}  # empty for a vector environment
        self._spec, self._activity, self._size = spec, activity, 0
        self._autoreset = self._has_final = False
        self._moves_layout = moves_layout(spec)
        self._spaces = [
            role.action.model_copy(update={"form": form_of(role.action)}) for role in spec.roles
        ]

    @abstractmethod
    def start(self, request: bytes) -> np.ndarray:
        """The request sets the batch's size. Another size abandons the games under way."""

    @abstractmethod
    def step(self, request: bytes) -> np.ndarray: ...

    def close(self) -> None:
        for game in self.games.values():
            with contextlib.suppress(Exception):  # it may be the one that failed
                game.close()

    def _resize(self, size: int) -> None:
        spec, self._size = self._spec, size
        self._blank = blank_steps(spec, size).view(np.uint8)
        self._bytes = self._blank.copy()
        self._records = records = self._bytes.view(step_layout(spec))
        self._movers = StepWriter(spec, records["movers"])
        self._final = StepWriter(spec, records["final"]) if spec.truncates else None
        self._reward = records["reward"]
        if len(spec.signals) == 1:
            self._reward = self._reward[..., 0]
        self._has_one_reward = self._reward.shape[1:] == (1,)

    def _checked(self) -> np.ndarray:
        self._movers.flush()
        if self._final and self._has_final:
            self._has_final = False
            self._final.flush(must_move=False)
        if not (finite := np.isfinite(self._reward)).all():
            game, seat = np.argwhere(~finite)[0, :2]
            raise ContractError(
                f"gave seat {seat} a reward of {self._reward[game, seat]}. Make it finite."
            )
        return self._bytes


class SerialEnvBatch(EnvBatch):
    """Steps its games one after another."""

    def __init__(self, spec: EnvSpec, make: Callable[[], PythonEnv], activity: Activity) -> None:
        super().__init__(spec, activity)
        self._make = make
        self._to_move: list[Sequence[int]] = []
        self._seeds: dict[int, Iterator[int | None]] = {}
        # By seat: its role's number, that role's rows a game, and its own row.
        self._rows = {
            seat: (number, spec.movers(role), row * spec.simultaneous)
            for number, role in enumerate(spec.roles)
            for row, seat in enumerate(role.seats)
        }

    def start(self, request: bytes) -> np.ndarray:
        rows = np.frombuffer(request, START).tolist()
        if len(rows) != self._size:
            self._resize(len(rows))
            self._to_move = [()] * len(rows)
        self._bytes[:] = self._blank
        for index, (seed, used, autoreset) in enumerate(rows):
            self._autoreset = autoreset
            if used:
                self._reset(index, seed)
            elif not autoreset:
                self._to_move[index] = ()
        return self._checked()

    def step(self, request: bytes) -> np.ndarray:
        self._bytes[:] = self._blank
        activity = self._activity
        for index, seats, finish_step in self._begin_steps(request):
            activity.seats = seats
            activity.calls += 1
            result = finish_step()
            views, reward, terminated, truncated, alive, cut_off = result
            if reward is not None:
                self._write_reward(index, reward)
            if alive is not None:
                self._records["alive"][index] = alive
            if cut_off:
                self._write_cut_off(index, cut_off)
            if terminated or truncated:
                self._finish(index, result)
            else:
                self._write_views(index, views)
        return self._checked()

    def _begin_steps(self, request: bytes) -> list[BegunStep]:
        """Every game is moved before any is looked at. Python runs two short loops much faster
        than one long one, whose code does not fit the processor's caches.
        """
        actions, activity, rows, begun = self._actions(request), self._activity, self._rows, []
        for index, seats in enumerate(self._to_move):
            if not seats:
                continue
            chosen = {}
            for seat in seats:
                role, each, row = rows[seat]
                chosen[seat] = actions[role][index * each + row]
            activity.seats = seats
            activity.calls += 1
            begun.append((index, seats, self.games[index].begin_step(chosen)))
        return begun

    def _actions(self, request: bytes) -> list[list]:
        """By role, an action in the library's form for each row of each game."""
        moves = np.frombuffer(request, self._moves_layout)
        flat = (moves[role.name].ravel() for role in self._spec.roles)
        return [
            rows_of(library_actions(space, rows["discrete"], rows["continuous"]))
            for space, rows in zip(self._spaces, flat, strict=True)
        ]

    def _reset(self, index: int, seed: int | None) -> None:
        """Without a `seed`, the next that follows from this copy's last."""
        self._activity.seats = ()
        self._activity.calls += 1
        if index not in self.games:
            self.games[index] = self._make()
        if seed is not None:
            self._seeds[index] = reset_seeds(self.games[index], seed)
        self._write_views(index, self.games[index].reset(next(self._seeds[index])).views)

    def _write_reward(self, index: int, reward: Sequence) -> None:
        try:
            if self._has_one_reward:  # a number is stored several times faster than a sequence
                (self._reward[index, 0],) = reward
            else:
                self._reward[index] = reward
        except (TypeError, ValueError):
            shaped(reward, self._reward.shape[1:], "its seats a reward")
            raise

    def _write_views(self, index: int, views: Sequence[SeatView]) -> None:
        if len(views) == 1:
            self._to_move[index] = (views[0].seat,)
        elif views and self._spec.simultaneous:
            self._to_move[index] = [view.seat for view in views]
        else:
            raise wrong_movers(len(views))
        self._movers.write(index, views)

    def _write_cut_off(self, index: int, views: Sequence[SeatView]) -> None:
        if self._final is not None:
            self._records["cut_off"][index, [view.seat for view in views]] = self._has_final = True
            # In a game of turns a role has one row. Its other seats are cut off without a view.
            self._final.write(index, {self._rows[view.seat]: view for view in views}.values())

    def _finish(self, index: int, result: StepResult) -> None:
        if result.terminated or self._final is None:
            self._records["terminated"][index] = True
        else:
            self._records["truncated"][index] = self._has_final = True
            self._final.write(index, result.views)
        self._to_move[index] = ()
        if self._autoreset:
            self._reset(index, None)
