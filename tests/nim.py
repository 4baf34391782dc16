"""A Python game that can be told to fail, and bots for it. Workers import this, so no JAX."""

import os
import time
from pathlib import Path

import numpy as np

from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, Role
from sparring.envs.python.contract import PythonEnv, SeatView, StepResult

STONES = 7


class Nim(PythonEnv):
    """Take one or two stones; the last one wins. Seat 0 wins by leaving multiples of three.

    Seat 1 meets the `fault`, at once or while the file `switch` exists.
    """

    spec = EnvSpec(
        roles=(
            Role(
                seats=(0, 1),
                observation=(ObservationField(shape=(STONES + 1,)),),
                action=ActionSpace(branches=(2,)),
            ),
        ),
        truncates=False,
    )

    def __init__(self, fault: str = "", switch: str = ""):
        self.fault, self.switch = fault, switch

    def reset(self, seed):
        self.left = STONES
        return StepResult([self.view(0)])

    def step(self, actions):
        ((seat, action),) = actions.items()
        self.left -= action + 1
        if self.left == 0:
            return StepResult([], [1, -1] if seat == 0 else [-1, 1], terminated=True)
        if self.fault and seat == 1 and (not self.switch or Path(self.switch).exists()):
            return self.fail(self.view(0))
        return StepResult([self.view(1 - seat)])

    def view(self, seat):
        return SeatView(seat, np.eye(STONES + 1, dtype="f4")[self.left], [True, self.left > 1])

    def fail(self, view):
        match self.fault:
            case "raise":
                raise KeyError("stones")
            case "hang":
                time.sleep(3600)
            case "exit":
                os._exit(3)
        return {
            "nan": StepResult([view._replace(obs=view.obs * np.nan)]),
            "shape": StepResult([view._replace(obs=view.obs[1:])]),
            "mask": StepResult([view._replace(legal=[False, False])]),
            "reward": StepResult([view], [0, np.nan]),
            "nobody": StepResult([]),
        }[self.fault]


def perfect(obs, legal):
    return int(obs.argmax() % 3 == 2)


def greedy(obs, legal):
    return 1


def coin(obs, legal, rng):
    return rng.choice(np.flatnonzero(legal))


class Counter:
    """Plays perfectly, if it was made for this seat and has seen only this game."""

    def __init__(self, seat):
        self.seat, self.seen = seat, []

    def __call__(self, obs, legal, seat):
        self.seen.append(obs.argmax())
        assert seat == self.seat and self.seen == sorted(set(self.seen), reverse=True)
        return perfect(obs, legal)


def needs_more(obs, legal, board):
    return 0
