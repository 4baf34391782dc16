"""A batch that steps all its games at once, through a Gymnasium vector environment."""

import contextlib
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from sparring.core.forms import library_actions
from sparring.core.spaces import EnvSpec
from sparring.envs.python.vector_copies import VectorCopies
from sparring.envs.workers.env_batch import Activity, EnvBatch
from sparring.envs.workers.records import START


class VectorEnvBatch(EnvBatch):
    """With next-step autoreset, no seat moves in the step that resets, so it is no transition."""

    _copies: VectorCopies

    def __init__(self, spec: EnvSpec, make: Callable[[], Any], activity: Activity) -> None:
        super().__init__(spec, activity)
        self._make, self._role = make, spec.roles[0]
        self._branches = list(pairwise(accumulate(self._role.action.branches, initial=0)))
        self._playing = np.zeros(0, bool)
        self._legal: np.ndarray | None = None  # the latest mask of every copy, playing or not

    def start(self, request: bytes) -> np.ndarray:
        rows, self._activity.seats = np.frombuffer(request, START), ()
        if len(rows) != self._size:
            self.close()
            with contextlib.closing(self._make()) as game:
                self._copies, self._legal = game.open_vector(len(rows)), None
            self._resize(len(rows))
        self._bytes[:] = self._blank
        self._autoreset = bool(rows["autoreset"][0])
        if rows["used"].any() or not self._autoreset:
            self._playing = rows["used"].copy()
            self._write_movers(*self._copies.reset(int(rows["seed"][0])))
        return self._checked()

    def step(self, request: bytes) -> np.ndarray:
        self._bytes[:], self._activity.seats = self._blank, (0,)
        copies, playing = self._copies, self._playing
        obs, reward, terminated, truncated, info = copies.step(self._actions(request))
        np.copyto(self._reward[:, 0], reward, where=playing)
        over = terminated | truncated
        if np.count_nonzero(over):
            self._records["terminated"] = playing & terminated
            self._records["truncated"] = cut_short = playing & over & ~terminated
            for row in cut_short.nonzero()[0].tolist():
                self._write_final(row, *copies.last_seen(obs, info, row))
        if not self._autoreset:  # the vector environment starts new games regardless
            self._playing = playing & ~over
        elif copies.mode is AutoresetMode.NEXT_STEP:
            self._playing = ~over
        if copies.mode is AutoresetMode.DISABLED and over.any():
            self._write_movers(obs, info, ~over)
            self._activity.seats = ()
            self._write_movers(*copies.reset(rows=over.copy()), over)
        else:
            self._write_movers(obs, info)
        return self._checked()

    def close(self) -> None:
        if self._size:
            with contextlib.suppress(Exception):  # it may be what failed
                self._copies.env.close()

    def _actions(self, request: bytes) -> Any:
        moves = np.frombuffer(request, self._moves_layout)[self._role.name][:, 0]
        discrete = moves["discrete"]
        if self._legal is not None:  # copies that nobody plays are stepped too
            first = [self._legal[:, start:stop].argmax(1) for start, stop in self._branches]
            discrete = np.where(self._playing[:, None], discrete, np.stack(first, 1))
        return library_actions(self._spaces[0], discrete, moves["continuous"])

    def _write_movers(self, obs: Any, info: dict, rows: np.ndarray | None = None) -> None:
        obs, masks = self._copies.split(obs, info)
        moving = self._playing if rows is None else self._playing & rows
        legal = self._movers.write_batch(obs, masks if self._branches else None, moving)
        if rows is None or self._legal is None:
            self._legal = legal
        else:
            self._legal[rows] = True if legal is None else legal[rows]

    def _write_final(self, row: int, obs: Any, info: dict) -> None:
        assert self._final
        self._has_final = True
        self._final.write(row, [self._copies.spaces.view(0, obs, info)])
