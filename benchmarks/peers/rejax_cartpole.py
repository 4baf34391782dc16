"""Rejax's PPO on CartPole. Runs in an environment of its own, and prints its steps/s.

Usage: rejax_cartpole.py STEPS MEMBERS SEED [ENVS]
"""

import sys
import time

import jax
from rejax import PPO

steps, members, seed = map(int, sys.argv[1:4])
envs = int(sys.argv[4]) if sys.argv[4:] else 64
algorithm = PPO.create(
    env="CartPole-v1",
    agent_kwargs={"hidden_layer_sizes": (64, 64), "activation": "tanh"},
    total_timesteps=steps // members,
    eval_freq=steps // members,
    num_envs=envs,
    num_steps=128,
    num_epochs=4,
    num_minibatches=4,
    learning_rate=1e-3,
).replace(eval_callback=lambda *_: ())

keys = jax.random.split(jax.random.PRNGKey(seed), members)
train, keys = (jax.vmap(algorithm.train), keys) if members > 1 else (algorithm.train, keys[0])
compiled = jax.jit(train).lower(keys).compile()
started = time.perf_counter()
state, _ = jax.block_until_ready(compiled(keys))
print(int(state.global_step.sum()) / (time.perf_counter() - started))
