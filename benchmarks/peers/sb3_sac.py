"""Stable-Baselines3's SAC on Pendulum, with a Sparring run's settings and on one thread.

Prints its steps/s. Usage: sb3_sac.py CONFIG.yaml STEPS
"""

import sys
import time
from pathlib import Path

import torch
import yaml
from stable_baselines3 import SAC
from stable_baselines3.common.env_util import make_vec_env

config = yaml.safe_load(Path(sys.argv[1]).read_text())
learner, rollout = config["learner"], config["rollout"]
torch.set_num_threads(1)
model = SAC(
    "MlpPolicy",
    make_vec_env("Pendulum-v1", n_envs=rollout["envs"], seed=config["seed"]),
    learning_rate=lambda left: learner["lr"] * (left + (1 - left) * learner["final_lr_share"]),
    buffer_size=learner["capacity"],
    learning_starts=learner["warm_up"],
    batch_size=learner["batch"],
    tau=learner["target_rate"],
    gamma=learner["discount"],
    train_freq=rollout["length"],
    gradient_steps=learner["gradient_steps"],
    policy_kwargs={"net_arch": config["network"]["hidden"]},
    seed=config["seed"],
    device="cpu",
)
started = time.perf_counter()
model.learn(int(sys.argv[2]))
print(model.num_timesteps / (time.perf_counter() - started))
