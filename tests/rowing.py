"""A cooperative Python game whose team shrinks. Workers import this, so no JAX."""

import numpy as np

from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, Role
from sparring.envs.python.contract import PythonEnv, SeatView, StepResult


class Rowing(PythonEnv):
    """Three seats pull at once, and all are paid the mean pull, which is from 0 to 1.

    Seat 2 leaves after the second step, and time runs out after the fifth.
    """

    def __init__(self, continuous: bool = False):
        action = ActionSpace(bounds=((0, 1),)) if continuous else ActionSpace(branches=(2,))
        role = Role(seats=(0, 1, 2), observation=(ObservationField(shape=(2,)),), action=action)
        self.spec = EnvSpec(roles=(role,), kind="cooperative", simultaneous=True)

    def reset(self, seed):
        self.clock = 0
        return self.result(0.0)

    def step(self, actions):
        self.clock += 1
        return self.result(np.mean(list(actions.values())))

    def result(self, pull):
        alive = [True, True, self.clock < 2]
        views = [SeatView(seat, np.float32([self.clock, pull])) for seat in range(sum(alive))]
        return StepResult(views, [pull] * 3, truncated=self.clock == 5, alive=alive)
