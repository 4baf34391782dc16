"""Gymnasium's one-seat environments."""

import contextlib
import dataclasses
import functools
import importlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from sparring.core.errors import GameError, UsageError
from sparring.core.spaces import EnvSpec, Role
from sparring.envs.arguments import checked, parameters_of
from sparring.envs.config import EnvConfig
from sparring.envs.python.contract import Autoreset, PythonEnv, SeatView, StepResult
from sparring.envs.python.gym_spaces import SeatSpaces
from sparring.envs.python.library import (
    LibraryGame,
    label,
    refuse_near_miss,
    scalar,
    with_stated_information,
    wrong_results,
)
from sparring.envs.python.one_copy import OneCopy
from sparring.envs.python.registered_vectors import has_vector_form, is_unchanged, open_registered
from sparring.envs.python.vector_copies import VectorCopies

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
        module, _, id = name.rpartition(":")
        if module:
            importlib.import_module(module)
        if known := gymnasium.registry.get(id):
            entry = dataclasses.replace(known, order_enforce=False)
            arguments = _checked(known, arguments)
        if known and known.entry_point is None:  # it is registered only as a vector environment
            vector: Any = functools.partial(gymnasium.make_vec, known, **kwargs)
            game: GymnasiumGame = VectorGame(vector(1), vector)
        else:
            game = GymnasiumGame(
                gymnasium.make(entry, limit, disable_env_checker=True, **arguments)
            )
    except gymnasium.error.DependencyNotInstalled as error:
        raise UsageError(f"gymnasium:{name} cannot be created. {error}") from None
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv):
        refuse_near_miss("gymnasium", name, gymnasium.registry, cutoff=0.8)
        return None
    game.is_local = module == "__main__" or not (module or _is_built_in(known or game.env.spec))
    return game


def wrap(made: Any) -> PythonEnv | None:
    """What a factory made, or None if it is not Gymnasium's."""
    if isinstance(made, gymnasium.vector.VectorEnv):
        raise UsageError(
            f"The game is a vector environment ({type(made).__name__}). Name a function that takes "
            "num_envs and makes it: Sparring chooses the size, from rollout.envs."
        )
    return GymnasiumGame(made) if isinstance(made, gymnasium.Env) else None


def wrap_vector(
    config: EnvConfig, made: Any, factory: Callable[..., Any], kwargs: dict[str, Any]
) -> PythonEnv | None:
    """None unless what the factory `made` from `kwargs` is a vector environment."""

    def make(size: int) -> Any:
        return factory(**kwargs | {"num_envs": size})

    parameters = parameters_of(factory).values()
    takes_size = any(
        each.name == "num_envs" or each.kind is each.VAR_KEYWORD for each in parameters
    )
    if not (takes_size and isinstance(made, gymnasium.vector.VectorEnv)):
        return None
    if "num_envs" in config.kwargs:
        raise UsageError("Sparring sets num_envs. Leave it out, and set rollout.envs.")
    if "num_envs" not in kwargs:  # it takes any keyword, as a partial of envpool.make does
        made.close()
        made = make(1)
    return VectorGame(made, make)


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
        self.spec = with_stated_information(EnvSpec(roles=(role,), kind="cooperative"), env)

    def reset(self, seed: int | None) -> StepResult:
        results = self.env.reset(seed=seed)
        if not (isinstance(results, tuple) and len(results) == 2 and isinstance(results[1], dict)):
            raise wrong_results("reset", results, "observation, info")
        return StepResult(self._views(*results))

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
            self._movers = ()
            return StepResult((), (reward,), True)
        views = self._views(obs, info)
        if truncated:
            self._movers = ()
        return StepResult(views, (reward,), False, bool(truncated))

    def _views(self, obs: Any, info: Any) -> Sequence[SeatView]:
        self._movers = (self.spaces[0].view(0, obs, info, self._ask),)
        return self._movers

    def observe(self, seat: int) -> None:
        return None

    def action_name(self, seat: int, action: int) -> str:
        return label(self.spaces[0], action)

    def vector_form(self, another: Callable[[], PythonEnv] | None) -> Autoreset | None:
        # A vector form that fails must not stop a game that works one copy at a time.
        with contextlib.suppress(Exception), contextlib.ExitStack() as stack:
            if not has_vector_form(self.env):
                return None
            if another:
                twin: Any = stack.enter_context(contextlib.closing(another()))
                if not is_unchanged(self.env, twin.env):
                    return None
            copies = self.open_vector(2)
            stack.callback(copies.env.close)
            masks = copies.split(*copies.reset(0))[1]
            if (
                copies.env.single_observation_space == self.env.observation_space
                and copies.env.single_action_space == self.env.action_space
                and (masks is None) == (self.reset(0).views[0].legal is None)
            ):
                return copies.mode.value
        return None

    def open_vector(self, size: int) -> VectorCopies:
        return open_registered(self.env, size)

    def close(self) -> None:
        self.env.close()


class VectorGame(GymnasiumGame):
    """A game that exists only as a vector environment."""

    def __init__(self, single: Any, make: Callable[[int], Any]) -> None:
        """`single` is a vector environment of one copy, and `make` gives one of any size."""
        self._copies, self._make = VectorCopies(single, 1), make
        super().__init__(OneCopy(self._copies))
        self.keeps_generator = self._copies.is_envpool  # which is made anew for each seed

    def vector_form(self, another: Callable[[], PythonEnv] | None) -> Autoreset:
        return self._copies.mode.value

    def open_vector(self, size: int) -> VectorCopies:
        return VectorCopies(self._make(size), size)

    def can_copy(self) -> bool:
        return False


def _is_built_in(entry: Any) -> bool:
    """Whether importing Gymnasium registers it. The registry does not say who added what."""
    is_theirs = str(entry.entry_point).startswith("gymnasium.envs.")
    return is_theirs and f'"{entry.id}"' in inspect.getsource(gymnasium.envs)


def _checked(entry: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    if not kwargs or entry.entry_point is None:
        return kwargs
    creator = entry.entry_point
    if isinstance(creator, str):
        creator = gymnasium.envs.registration.load_env_creator(creator)
    return checked(f"gymnasium:{entry.id}", entry.kwargs | kwargs, parameters_of(creator))
