"""gymnax's one-seat environments. It is an extra, so it is imported only to make one."""

import sys
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from sparring.agents.records import Movers
from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec, Role, name_fields
from sparring.envs.arguments import checked, parameters_of
from sparring.envs.contract import Env, TimeStep
from sparring.envs.layout import action_space_of, cast_like, fields_of, library_action
from sparring.nets.distributions import Action

NAMES = (
    "Acrobot-v1",
    "Asterix-MinAtar",
    "BernoulliBandit-misc",
    "Breakout-MinAtar",
    "CartPole-v1",
    "Catch-bsuite",
    "DeepSea-bsuite",
    "DiscountingChain-bsuite",
    "FourRooms-misc",
    "Freeway-MinAtar",
    "FrozenLake-misc",
    "GaussianBandit-misc",
    "MemoryChain-bsuite",
    "MetaMaze-misc",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
    "Pendulum-v1",
    "PointRobot-misc",
    "Pong-misc",
    "Reacher-misc",
    "Seaquest-MinAtar",
    "SimpleBandit-bsuite",
    "Snake-misc",
    "SpaceInvaders-MinAtar",
    "Swimmer-misc",
    "UmbrellaChain-bsuite",
)


def make(name: str, kwargs: Mapping[str, Any]) -> Env | None:
    """The environment of this name, or None if gymnax has none."""
    import gymnax

    if name not in gymnax.registered_envs:
        return None
    env, params = gymnax.make(name)
    constructor = parameters_of(type(env))
    # Fields that `default_params` fills in are optional here, even where the class needs them.
    fields = {
        field: parameter.replace(default=None)
        for field, parameter in parameters_of(type(params)).items()
    }
    arguments = checked(f"gymnax:{name}", kwargs, {**fields, **constructor})
    changes = {
        field: jnp.asarray(value) if isinstance(value, list) else value
        for field, value in arguments.items()
        if field in fields and field not in constructor
    }
    if rest := {key: value for key, value in arguments.items() if key not in changes}:
        env, params = gymnax.make(name, **rest)
    return GymnaxEnv(env, params.replace(**changes))


def wrap(made: Any) -> Env | None:
    """What a factory made, or None if it is neither a gymnax environment nor (env, params)."""
    library = sys.modules.get("gymnax.environments.environment")
    env, params = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
    if not (library and isinstance(env, library.Environment)):
        return None
    return GymnaxEnv(env, env.default_params if params is None else params)


class GymnaxEnv(Env):
    """Built on `reset_env` and `step_env`, since gymnax's `step` also pays for a reset."""

    def __init__(self, env: Any, params: Any) -> None:
        if not hasattr(env, "is_truncated"):
            raise UsageError('This gymnax is too old. Run: pip install "gymnax>=1.1"')
        self.env, self.params = env, params
        self._space = env.action_space(params)
        action = action_space_of(self._space, "gymnax")
        # Shapes come from a traced step, since declared spaces are not always true.
        self._layout = jax.eval_shape(self._first_step)
        observation = fields_of(name_fields(self._layout[0]), self._categories())
        role = Role(seats=(0,), observation=observation, action=action)
        self.spec = EnvSpec(roles=(role,), kind="cooperative")

    def reset(self, key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        obs, state = self.env.reset_env(key, self.params)
        return self._time_step(obs, state, reward=0.0, terminated=False, truncated=False)

    def step(
        self, state: Any, actions: tuple[Action, ...], key: PRNGKeyArray
    ) -> tuple[Any, TimeStep]:
        action = library_action(self._space, self.spec.roles[0].action, actions[0], 0)
        obs, state, reward, terminated, _ = self.env.step_env(key, state, action, self.params)
        truncated = self.env.is_truncated(state, self.params)
        return self._time_step(obs, state, reward, terminated, truncated)

    def _first_step(self) -> tuple[Any, Any]:
        key = jax.random.key(0)
        _, state = self.env.reset_env(key, self.params)
        action = jnp.zeros(self._space.shape, self._space.dtype)
        obs, state, *_ = self.env.step_env(key, state, action, self.params)
        return obs, state

    def _categories(self) -> dict[str, int]:
        try:
            spaces = name_fields(_nested(self.env.observation_space(self.params)))
        except NotImplementedError:
            return {}
        return {name: int(space.n) for name, space in spaces.items() if hasattr(space, "n")}

    def _time_step(
        self, obs: Any, state: Any, reward: Any, terminated: Any, truncated: Any
    ) -> tuple[Any, TimeStep]:
        obs, state = cast_like((obs, state), self._layout)
        movers = Movers(
            seat=jnp.zeros(1, jnp.int32),
            obs={name: array[None] for name, array in name_fields(obs).items()},
            legal=jnp.ones((1, self.spec.roles[0].action.choices), bool),
        )
        terminated = jnp.asarray(terminated, bool).reshape(())
        return state, TimeStep(
            movers=(movers,),
            alive=jnp.ones(1, bool),
            reward=jnp.asarray(reward, jnp.float32).reshape(1, 1),
            terminated=terminated,
            # A game that really ends on its last allowed step has no future to bootstrap from.
            truncated=jnp.asarray(truncated, bool).reshape(()) & ~terminated,
        )


def _nested(space: Any) -> Any:
    """Dict and Tuple spaces as the plain dicts and tuples that their observations are."""
    parts = getattr(space, "spaces", None)
    if isinstance(parts, Mapping):
        return {key: _nested(part) for key, part in parts.items()}
    return space if parts is None else tuple(map(_nested, parts))
