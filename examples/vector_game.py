"""A vector game: NumPy steps all its copies at once, and Sparring chooses how many there are.

Usage: sparring train examples/vector_game.py:Lanes --steps 200k
   or: python examples/vector_game.py
"""

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

STEER = np.array([-1, 0, 1])


class Lanes(VectorEnv):
    """Steer left, straight or right to collect coins, without leaving the road."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(self, num_envs, lanes: int = 5, length: int = 20):
        self.num_envs, self.lanes, self.length = num_envs, lanes, length
        self.single_observation_space = spaces.MultiDiscrete([lanes, lanes])  # the car, the coin
        self.single_action_space = spaces.Discrete(len(STEER))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.car, self.coin = self.any_lane(), self.any_lane()
        self.time = np.zeros(self.num_envs, int)
        return self.observe(), {"action_mask": self.legal()}

    def step(self, actions):
        self.car, self.time = self.car + STEER[actions], self.time + 1
        collected = self.car == self.coin
        self.coin = np.where(collected, self.any_lane(), self.coin)
        truncated, last = self.time == self.length, self.observe()

        self.car = np.where(truncated, self.any_lane(), self.car)
        self.time[truncated] = 0
        infos = {"action_mask": self.legal(), "final_obs": last}
        return self.observe(), collected.astype(float), np.zeros_like(truncated), truncated, infos

    def observe(self):
        return np.stack([self.car, self.coin], axis=1)

    def legal(self):
        after = self.car[:, None] + STEER
        return (after >= 0) & (after < self.lanes)

    def any_lane(self):
        return self.np_random.integers(self.lanes, size=self.num_envs)


if __name__ == "__main__":
    import sparring

    run = sparring.train(Lanes, steps="30k", progress=False)
    print(f"{run} collects {run.summary['champion_details']['fitness']:.1f} coins an episode.")
