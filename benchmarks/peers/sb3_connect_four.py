"""sb3-contrib's MaskablePPO on PettingZoo's Connect Four, in both seats. Prints its steps/s.

It runs with its own defaults on 8 copies, or `lean`: with the rollout and the single pass of
Sparring's defaults, and their dense layer without the convolution.
Usage: sb3_connect_four.py defaults|lean STEPS SEED
"""

import sys
import time

import gymnasium
import pettingzoo
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env


class BothSeats(gymnasium.Env):
    def __init__(self):
        self.game = pettingzoo.make("aec", "classic/connect_four-v3").unwrapped
        agent = self.game.possible_agents[0]
        self.observation_space = self.game.observation_space(agent)["observation"]
        self.action_space = self.game.action_space(agent)

    def reset(self, *, seed=None, options=None):
        self.game.reset(seed=seed)
        return self.look(), {}

    def step(self, action):
        mover = self.game.agent_selection
        self.game.step(action)
        return self.look(), self.game.rewards[mover], self.game.terminations[mover], False, {}

    def look(self):
        self.seen = self.game.observe(self.game.agent_selection)
        return self.seen["observation"]

    def action_masks(self):
        return self.seen["action_mask"]


COPIES = {"defaults": 8, "lean": 128}
SETTINGS = {
    "defaults": {},
    "lean": {
        "n_steps": 16,
        "n_epochs": 1,
        "batch_size": 128 * 16 // 2,
        "policy_kwargs": {"net_arch": [128], "activation_fn": torch.nn.ReLU},
    },
}

kind, steps, seed = sys.argv[1], *map(int, sys.argv[2:])
torch.set_num_threads(1)
games = make_vec_env(BothSeats, n_envs=COPIES[kind], seed=seed)
model = MaskablePPO("MlpPolicy", games, seed=seed, device="cpu", **SETTINGS[kind])
started = time.perf_counter()
model.learn(steps)
print(model.num_timesteps / (time.perf_counter() - started))
