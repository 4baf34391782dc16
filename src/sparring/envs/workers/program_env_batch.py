"""A batch whose games are in one program, which gets all their steps in one message."""

from collections.abc import Callable

import numpy as np

from sparring.core.spaces import EnvSpec
from sparring.envs.programs.games import ProgramGame
from sparring.envs.workers.env_batch import Activity, BegunStep, SerialEnvBatch


class ProgramEnvBatch(SerialEnvBatch):
    """The resets follow, in a second message."""

    games: dict[int, ProgramGame]  # type: ignore[assignment]

    def __init__(self, spec: EnvSpec, make: Callable[[], ProgramGame], activity: Activity) -> None:
        super().__init__(spec, make, activity)
        self._starting: dict[int, int | None] = {}  # each game's seed

    def _begin_steps(self, request: bytes) -> list[BegunStep]:
        """If the program fails, it may have been on any of the moves."""
        begun = super()._begin_steps(request)
        movers = sorted({seats[0] for _, seats, _ in begun})
        return [(index, movers, finish_step) for index, _, finish_step in begun]

    def _reset(self, index: int, seed: int | None) -> None:
        if index not in self.games:
            self.games[index] = self._make()  # type: ignore[assignment]
        self._starting[index] = seed

    def _checked(self) -> np.ndarray:
        self._activity.seats = ()
        self._activity.calls += 1
        for index, seed in self._starting.items():
            self.games[index].begin_reset(seed)
        for index in self._starting:
            game = self.games[index]  # which chance alone may have ended
            self._write_views(index, game.views() or game.reset(None).views)
        self._starting.clear()
        return super()._checked()
