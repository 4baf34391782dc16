"""Games that count their steps, so that every transition can be told from every other."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv


class Counter(gymnasium.Env):
    """Shows its step. One of three actions is forbidden, and action 2 ends the game at step 1."""

    def __init__(self, masks="info", length=3):
        self.masks, self.length = masks, length
        self.observation_space = spaces.Box(0, 9, (1,))
        self.action_space = spaces.Discrete(3)
        if masks == "obs":
            parts = {"observation": self.observation_space, "action_mask": spaces.MultiBinary(3)}
            self.observation_space = spaces.Dict(parts)
        if masks == "method":
            self.action_masks = self.legal
        if masks == "branches":
            self.action_space = spaces.MultiDiscrete([3, 2])

    def legal(self):
        return (np.arange(3) != self.time % 3).astype(np.int8)

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.observe()

    def step(self, action):
        action = np.ravel(action)[0]
        assert self.legal()[action] and self.time < self.length
        terminated, self.time = action == 2 and self.time == 1, self.time + 1
        obs, info = self.observe()
        return obs, float(self.time), terminated, self.time == self.length, info

    def observe(self):
        obs = np.array([self.time], np.float32)
        if self.masks == "obs":
            return {"observation": obs, "action_mask": self.legal()}, {}
        if self.masks == "branches":
            return obs, {"action_mask": (self.legal(), np.array([1, 0], np.int8))}
        return obs, {"action_mask": self.legal()} if self.masks == "info" else {}


def counters(num_envs, mode="NextStep", masks="info", length=3):
    games = [lambda: Counter(masks, length)] * num_envs
    return SyncVectorEnv(games, copy=False, autoreset_mode=mode)


def stock_cartpole():
    return gymnasium.make("CartPole-v1")


def pool(num_envs, name="CartPole-v1", **options):
    import envpool

    return envpool.make_gymnasium(name, num_envs=num_envs, **options)
