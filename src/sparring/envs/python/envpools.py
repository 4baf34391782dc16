"""Where EnvPool's vector environments differ from Gymnasium's. Nothing here imports EnvPool."""

import os
from typing import Any

from gymnasium.vector import VectorWrapper

from sparring.core.errors import UsageError

MASK = "legal_action_mask"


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
