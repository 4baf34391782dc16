"""A batch that steps all its games at once, through Gymnasium's vector version of the game."""

from typing import Any

import numpy as np

from sparring.core.forms import library_actions
from sparring.core.spaces import EnvSpec
from sparring.envs.python.gymnasium_adapter import make_vector
from sparring.envs.workers.env_batch import Activity, EnvBatch
from sparring.envs.workers.records import START


class VectorEnvBatch(EnvBatch):
    """Each reset takes a step of its own. No seat moves in that step, so it is no transition."""

    def __init__(self, spec: EnvSpec, name: str, activity: Activity) -> None:
        super().__init__(spec, activity)
        self._name, self._role = name, spec.roles[0]
        self._copies: Any = None
        self._playing = np.zeros(0, bool)

    def start(self, request: bytes) -> np.ndarray:
        rows = np.frombuffer(request, START)
        if len(rows) != self._size:
            self.close()
            self._resize(len(rows))
            self._copies = make_vector(self._name, len(rows))
            self._columns = {part: self._columns_of(part) for part in ("movers", "final")}
        self._bytes[:], self._activity.seats = self._blank, ()
        self._autoreset = bool(rows["autoreset"][0])
        if rows["used"].any() or not self._autoreset:
            self._playing = rows["used"].copy()
            self._write("movers", self._copies.reset(seed=int(rows["seed"][0]))[0], self._playing)
        return self._checked()

    def step(self, request: bytes) -> np.ndarray:
        self._bytes[:], self._activity.seats = self._blank, (0,)
        moves = np.frombuffer(request, self._moves_layout)[self._role.name][:, 0]
        actions = library_actions(self._spaces[0], moves["discrete"], moves["continuous"])
        obs, reward, terminated, truncated, _ = self._copies.step(actions)
        playing, ended = self._playing, terminated | truncated
        self._reward[:, 0] = reward
        if not self._autoreset:  # the vector environment resets finished games regardless
            self._reward[~playing], ended = 0, ended & playing
        if ended.any():
            self._records["terminated"] = ended & terminated
            self._records["truncated"] = cut_short = ended & ~terminated
            self._write("final", obs, cut_short)
            self._has_final = True
        self._playing = ~ended if self._autoreset else playing & ~ended
        self._write("movers", obs, self._playing)
        return self._checked()

    def close(self) -> None:
        if self._copies is not None:
            self._copies.close()

    def _write(self, part: str, obs: np.ndarray, moving: np.ndarray) -> None:
        seats, observations = self._columns[part]
        seats[moving], observations[:] = 0, obs

    def _columns_of(self, part: str) -> tuple[np.ndarray, np.ndarray]:
        rows = self._records[part][self._role.name][:, 0]
        return rows["seat"], rows["obs"][self._role.given[0].name]
