"""Gymnasium's one-seat environments."""

import contextlib
import dataclasses
import inspect
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from sparring.core.errors import GameError, UsageError
from sparring.core.spaces import EnvSpec, Role
from sparring.envs.arguments import checked, parameters_of
from sparring.envs.python.contract import PythonEnv, SeatView, StepResult
from sparring.envs.python.gym_spaces import MASK, SeatSpaces
from sparring.envs.python.library import (
    LibraryGame,
    copied,
    label,
    refuse_near_miss,
    scalar,
    text_picture,
    wrong_results,
)

NAMES = (
    "Acrobot-v1",
    "Blackjack-v1",
    "CartPole-v1",
    "FrozenLake-v1",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
    "Pendulum-v1",
)

_SEVERAL = (list, tuple, dict, np.ndarray)


def make(name: str, kwargs: Mapping[str, Any]) -> PythonEnv | None:
    """The environment of this name, or None if Gymnasium has none."""
    arguments = dict(kwargs)
    limit = arguments.pop("max_episode_steps", None)
    entry: Any = name
    try:
        if known := gymnasium.registry.get(name):
            entry = dataclasses.replace(known, order_enforce=False)
            arguments = _checked(known, arguments)
        env = gymnasium.make(entry, limit, disable_env_checker=True, **arguments)
    except gymnasium.error.DependencyNotInstalled as error:
        raise UsageError(f"gymnasium:{name} cannot be created. {error}") from None
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv):
        refuse_near_miss("gymnasium", name, gymnasium.registry, cutoff=0.8)
        return None
    game = GymnasiumGame(env)
    game.is_local = name.startswith("__main__:") or (":" not in name and not _is_built_in(env.spec))
    return game


def wrap(made: Any) -> PythonEnv | None:
    """What a factory made, or None if it is not Gymnasium's."""
    if isinstance(made, gymnasium.vector.VectorEnv):
        raise UsageError(
            f"The game is a vector environment ({type(made).__name__}). Return one environment, "
            "as gymnasium.make does: Sparring makes the copies (rollout.envs)."
        )
    return GymnasiumGame(made) if isinstance(made, gymnasium.Env) else None


class GymnasiumGame(LibraryGame):
    library = "Gymnasium"
    names = ("player",)

    def __init__(self, env: Any) -> None:
        self.env = env
        own = SeatSpaces(
            getattr(env, "observation_space", None), getattr(env, "action_space", None)
        )
        self.spaces = (own,)
        # Seeding an Atari game loads its cartridge again.
        self.keeps_generator = type(env.unwrapped).__module__.startswith("ale_py.")
        has_masks = env.has_wrapper_attr("action_masks")
        self._ask = env.get_wrapper_attr("action_masks") if has_masks else None
        role = Role(seats=(0,), observation=own.observation, action=own.action)
        self.spec = EnvSpec(roles=(role,), kind="cooperative")

    def reset(self, seed: int | None) -> StepResult:
        results = self.env.reset(seed=seed)
        if not (isinstance(results, tuple) and len(results) == 2 and isinstance(results[1], dict)):
            raise wrong_results("reset", results, "observation, info")
        return StepResult((self._view(*results),))

    def step(self, actions: Mapping[int, Any]) -> StepResult:
        results = self.env.step(actions[0])
        try:
            obs, reward, terminated, truncated, info = results
        except (TypeError, ValueError):
            wanted = "observation, reward, terminated, truncated, info"
            raise wrong_results("step", results, wanted) from None
        reward = scalar(reward)
        if isinstance(reward, _SEVERAL) and len(reward) > 1:
            raise GameError(
                f"step() returned {len(reward)} rewards, and a Gymnasium game has one player. "
                "Several players need a PettingZoo game. For one, add the rewards up."
            )
        if terminated:  # even on its last allowed step, there is no future to bootstrap from
            return StepResult((), (reward,), True)
        return StepResult((self._view(obs, info),), (reward,), False, bool(truncated))

    def _view(self, obs: Any, info: Any) -> SeatView:
        # Asking for the mask calls the game again.
        return self.spaces[0].view(0, copied(obs) if self._ask else obs, info, self._ask)

    def observe(self, seat: int) -> None:
        return None

    def render(self, seat: int) -> str | None:
        return text_picture(self.env)

    def action_name(self, seat: int, action: int) -> str:
        return label(self.spaces[0], action)

    def vector_form(self) -> str | None:
        return self.env.spec.id if _has_vector_form(self.env) else None

    def close(self) -> None:
        self.env.close()


def _has_vector_form(env: Any) -> bool:
    """Whether this registered game has a vector version with the same spaces and no masks."""
    entry = gymnasium.spec(env.spec.id)
    if not entry.vector_entry_point or entry.additional_wrappers or env.metadata.get("jax"):
        return False
    # A vector form that fails must not stop a game that works one copy at a time.
    with contextlib.suppress(Exception), contextlib.closing(make_vector(entry.id, 2)) as copies:
        return (
            copies.metadata.get("autoreset_mode") == gymnasium.vector.AutoresetMode.NEXT_STEP
            and isinstance(env.observation_space, gymnasium.spaces.Box)
            and copies.single_observation_space == env.observation_space
            and copies.single_action_space == env.action_space
            and not env.has_wrapper_attr("action_masks")
            and MASK not in copies.reset(seed=0)[1]
        )
    return False


def make_vector(name: str, size: int) -> Any:
    return gymnasium.make_vec(name, size, "vector_entry_point")


def _is_built_in(entry: Any) -> bool:
    """Whether importing Gymnasium registers it. The registry does not say who added what."""
    is_theirs = str(entry.entry_point).startswith("gymnasium.envs.")
    return is_theirs and f'"{entry.id}"' in inspect.getsource(gymnasium.envs)


def _checked(entry: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    if not kwargs:
        return kwargs
    creator = entry.entry_point
    if isinstance(creator, str):
        creator = gymnasium.envs.registration.load_env_creator(creator)
    return checked(f"gymnasium:{entry.id}", entry.kwargs | kwargs, parameters_of(creator))
