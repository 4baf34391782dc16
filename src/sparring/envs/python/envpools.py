"""Where EnvPool's vector environments differ from Gymnasium's. Nothing here imports EnvPool."""

import os
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import numpy as np
from gymnasium.vector import VectorWrapper

from sparring.core.errors import UsageError

MASK = "legal_action_mask"

_RESULTS = ("obs", "reward", "done", "trunc")


def is_envpool(env: Any) -> bool:
    """Refuses the kinds that cannot be trained."""
    if not hasattr(pool := env.unwrapped, "all_env_ids"):
        return False
    if pool.config["max_num_players"] > 1:
        raise UsageError(
            "This EnvPool game has several players, and a vector environment may have only one. "
            "Train it from pgx, OpenSpiel or PettingZoo."
        )
    if pool.is_async:
        raise UsageError("Sparring steps all of EnvPool's copies at once. Leave out batch_size.")
    return True


def reseeded(env: Any, seed: int) -> Any:
    """A pool takes a seed only when it is made. Without one, all workers' games would be alike."""
    if isinstance(env, VectorWrapper):
        env.env = reseeded(env.env, seed)
        return env
    config = env.spec.config._replace(seed=seed % 2**30, env_seed=[])
    if os.environ.get("OMP_NUM_THREADS") == "1":  # as in a worker, which has one core's share
        config = config._replace(num_threads=config.num_threads or 1)
    pool = type(env)(type(env.spec)(config))
    vars(pool).update(vars(env) | vars(pool))  # its settings for rendering
    env.close()
    return pool


def fast_step(env: Any) -> Callable[[Any], tuple]:
    """`env.step`, without its infos if the game is simple. They cost a third of CartPole's step.

    This uses the pool's C++ methods. Any other pool or version keeps the public `step`.
    """
    keys = list(getattr(env, "_state_keys", ()))
    is_simple = (
        set(keys) >= set(_RESULTS)
        and not any(key.endswith("action_mask") for key in keys)
        and list(getattr(env, "_action_keys", ())) == ["env_id", "players.env_id", "action"]
    )
    if not (is_simple and hasattr(env, "_send") and hasattr(env, "_recv")):
        return env.step
    ids, dtype = env.all_env_ids, env.spec.action_array_spec["action"].dtype
    results = itemgetter(*map(keys.index, _RESULTS))

    def step(actions: np.ndarray) -> tuple:
        env._send([ids, ids, actions.astype(dtype, order="C")])
        obs, reward, done, truncated = results(env._recv())
        return obs, reward, done & ~truncated, truncated, {}

    return step
