"""Stable-Baselines3's PPO on CartPole, on one thread, its fastest here. Prints its steps/s.

Usage: sb3_cartpole.py STEPS SEED
"""

import sys
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

steps, seed = map(int, sys.argv[1:])
torch.set_num_threads(1)
model = PPO(
    "MlpPolicy",  # two 2x64 tanh networks
    make_vec_env("CartPole-v1", n_envs=64, seed=seed),
    n_steps=128,
    n_epochs=4,
    batch_size=64 * 128 // 4,
    learning_rate=1e-3,
    seed=seed,
    device="cpu",
)
started = time.perf_counter()
model.learn(steps)
print(model.num_timesteps / (time.perf_counter() - started))
