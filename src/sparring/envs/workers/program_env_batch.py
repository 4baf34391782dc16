"""A batch whose games are in one program, which gets all their steps in one message."""

from collections.abc import Callable

import numpy as np

from sparring.core.spaces import EnvSpec
from sparring.envs.programs.games import ProgramGame
from sparring.envs.workers.env_batch import Activity, SerialEnvBatch


class ProgramEnvBatch(SerialEnvBatch):
    """Every game is moved before any is looked at. The resets follow, in a second message."""

    games: dict[int, ProgramGame]  # type: ignore[assignment]

    def __init__(self, spec: EnvSpec, make: Callable[[], ProgramGame], activity: Activity) -> None:
        super().__init__(spec, make, activity)
        self._starting: list[int] = []

    def step(self, request: bytes) -> np.ndarray:
        self._bytes[:] = self._blank
        actions = self._actions(request)
        movers = {index: seats[0] for index, seats in enumerate(self._to_move) if seats}
        for index, seat in movers.items():
            self.games[index].env.step(int(actions[self._rows[seat][0]][index]))
        self._activity.seats = sorted(set(movers.values()))
        results = {index: self.games[index].outcome() for index in movers}
        for index, result in results.items():
            if result.terminated:
                self._write_reward(index, result.reward)
                self._finish(index, result)
            else:
                self._write_views(index, result.views)
        return self._checked()

    def _reset(self, index: int, seed: int | None) -> None:
        if index not in self.games:
            self.games[index] = self._make()  # type: ignore[assignment]
        self.games[index].begin_reset(seed)
        self._starting.append(index)

    def _checked(self) -> np.ndarray:
        self._activity.seats = ()
        self._activity.calls += 1
        for index in self._starting:
            game = self.games[index]  # which chance alone may have ended
            self._write_views(index, game.views() or game.reset(None).views)
        self._starting.clear()
        return super()._checked()
