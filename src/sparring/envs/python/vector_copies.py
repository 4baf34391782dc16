"""A Gymnasium vector environment, with its autoreset mode, seeding and masks made uniform."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorWrapper

from sparring.core.errors import GameError, UsageError
from sparring.envs.python import envpools
from sparring.envs.python.gym_spaces import MASK, SeatSpaces
from sparring.envs.python.library import wrong_results

_DECLARE = 'Set its metadata["autoreset_mode"] to the gymnasium.vector.AutoresetMode that it has.'


class VectorCopies:
    """`reset` and `step` give what the library's do, with the masks in `info["action_mask"]`."""

    def __init__(self, env: Any, size: int) -> None:
        self.env, self.size, core = env, size, env.unwrapped
        self.is_envpool = envpools.is_envpool(env)
        if (found := getattr(env, "num_envs", None)) != size:
            raise UsageError(
                f"The vector environment was made with num_envs={size}, and has num_envs={found}. "
                "Pass the factory's num_envs on to it."
            )
        self.spaces = SeatSpaces(
            getattr(env, "single_observation_space", None),
            getattr(env, "single_action_space", None),
        )
        # The attribute comes first: Gymnasium's own classes share their metadata with the game's.
        declared = getattr(core, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
        self.mode = AutoresetMode(declared or AutoresetMode.NEXT_STEP)
        self._restarting = None if declared else np.zeros(size, bool)  # to check that assumption
        self._ask = _mask_method(env)
        self._is_discrete = isinstance(self.spaces.action_space, Discrete)

    def reset(self, seed: int | None = None, rows: np.ndarray | None = None) -> tuple[Any, dict]:
        """With `rows`, only the copies where it is true."""
        if self.is_envpool and seed is not None:
            self.env, seed = envpools.reseeded(self.env, seed), None
        if self._restarting is not None:
            self._restarting[:] = False
        arguments = {"seed": seed} if rows is None else {"options": {"reset_mask": rows}}
        results = self.env.reset(**arguments)
        if not (isinstance(results, tuple) and len(results) == 2 and isinstance(results[1], dict)):
            raise wrong_results("reset", results, "observations, infos")
        return results[0], self._with_masks(results[1])

    def step(self, actions: Any) -> tuple[Any, Any, np.ndarray, np.ndarray, dict]:
        results = self.env.step(actions)
        if not (isinstance(results, tuple) and len(results) == 5 and isinstance(results[4], dict)):
            wanted = "observations, rewards, terminations, truncations, infos"
            raise wrong_results("step", results, wanted)
        reward = self._by_copy("rewards", results[1], None)
        terminated = self._by_copy("terminations", results[2], bool)
        truncated = self._by_copy("truncations", results[3], bool)
        if self._restarting is not None:
            ended = terminated | truncated
            if "final_obs" in results[4] or (ended | (reward != 0))[self._restarting].any():
                raise GameError(f"It does not take the step after an ending to reset. {_DECLARE}")
            self._restarting = ended
        return results[0], reward, terminated, truncated, self._with_masks(results[4])

    def split(self, obs: Any, info: dict) -> tuple[Any, Any]:
        """The observations without their masks, and the flat masks if there are any."""
        masks = info.get(MASK)
        if isinstance(obs, dict):
            if MASK in obs:
                masks, obs, info = obs[MASK], obs | {MASK: None}, {}
            obs = self.spaces.view(0, obs, None).obs
        if masks is None:
            return obs, None
        if self._is_discrete and isinstance(masks, np.ndarray) and masks.dtype != object:
            given = info.get(f"_{MASK}")
            return obs, masks if given is None else np.where(given[:, None], masks, True)
        everything = np.ones(self.spaces.action.choices, bool)
        infos = (_mask_of(info or {MASK: masks}, row) for row in range(self.size))
        flat = (self.spaces.view(0, None, each).legal for each in infos)
        return obs, [everything if each is None else each for each in flat]

    def last_seen(self, obs: Any, info: dict, row: int) -> tuple[Any, dict]:
        """The observation and mask with which a copy's episode has just ended."""
        if self.mode is AutoresetMode.SAME_STEP:
            if "final_obs" not in info:
                raise GameError(
                    'An episode was truncated, and infos has no "final_obs". Same-step autoreset '
                    "must give each finished copy's last observation there."
                )
            obs, info = info["final_obs"], info.get("final_info", {})
        return one_copy(obs, info if isinstance(info, dict) else {}, row)

    def _with_masks(self, info: dict) -> dict:
        if self.is_envpool and envpools.MASK in info:
            return info | {MASK: info[envpools.MASK]}
        return info | {MASK: self._ask()} if self._ask and MASK not in info else info

    def _by_copy(self, what: str, values: Any, dtype: Any) -> np.ndarray:
        array = np.asarray(values, dtype)
        if array.shape != (self.size,):
            raise GameError(
                f"step() returned {what} of shape {array.shape}. Return one for each of the "
                f"num_envs copies, in shape ({self.size},)."
            )
        return array


def one_copy(obs: Any, info: dict, row: int) -> tuple[Any, dict]:
    """One copy's observation, and an info with its mask."""
    return _row_of(obs, row), _mask_of(info, row)


def _mask_of(info: dict, row: int) -> dict:
    return _row_of({key: info[key] for key in (MASK, f"_{MASK}") if key in info}, row)


def _row_of(batch: Any, row: int) -> Any:
    """In a vector's infos, `_KEY` says which copies have KEY."""
    if isinstance(batch, dict):
        flags = {f"_{key}" for key in batch}
        return {
            key: _row_of(entry, row)
            for key, entry in batch.items()
            if key not in flags and (f"_{key}" not in batch or batch[f"_{key}"][row])
        }
    return tuple(_row_of(entry, row) for entry in batch) if isinstance(batch, tuple) else batch[row]


def _mask_method(env: Any) -> Any:
    """`action_masks` of the vector, of a wrapper around it, or of each game in it."""
    while not hasattr(env, "action_masks") and isinstance(env, VectorWrapper):
        env = env.env
    if hasattr(env, "action_masks"):
        return env.action_masks
    if hasattr(env, "call") and all(env.call("has_wrapper_attr", "action_masks")):
        return lambda: list(env.call("action_masks"))
    return None
