import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.envs.gymnax_adapter import NAMES
from sparring.envs.registry import LIBRARIES
from sparring.nets.distributions import Action
from tests.envs.checks import assert_layout_obeys_contract, choose, make

gymnax = pytest.importorskip("gymnax")
spaces = gymnax.environments.spaces
KEY = jax.random.key(0)


class Echo(gymnax.environments.environment.Environment):
    """Shows its last action. Its one step both ends the game and meets the time limit."""

    def reset_env(self, key, params):
        return {"last": jnp.zeros((2, 1)), "phase": 0}, gymnax.EnvState(time=0)

    def step_env(self, key, state, action, params):
        return {"last": action, "phase": 1}, gymnax.EnvState(time=state.time + 1), 1, True, {}

    def action_space(self, params):
        return spaces.Box(0.0, jnp.array([[2.0], [jnp.inf]]), (2, 1))

    def observation_space(self, params):
        return spaces.Dict({"last": spaces.Box(0, 1, (99,)), "phase": spaces.Discrete(2)})


def test_the_listed_environments_are_those_of_the_installed_gymnax():
    assert {*NAMES, *LIBRARIES["gymnax"].downloads} == set(gymnax.registered_envs)


@pytest.mark.parametrize("name", NAMES)
def test_every_environment_obeys_the_contract(name):
    assert_layout_obeys_contract(make(f"gymnax:{name}"))


def test_a_time_limit_truncates_and_keeps_the_final_observation():
    env = make("gymnax:CartPole-v1", max_steps_in_episode=1)
    state, _ = env.reset(KEY)
    _, last = jax.jit(env.step)(state, (choose(1),), KEY)
    *_, info = env.env.step(KEY, state, 1, env.params)
    assert (last.terminated, last.truncated, last.reward.item()) == (False, True, 1)
    np.testing.assert_allclose(last.movers[0].obs["obs"][0], info["final_observation"], rtol=1e-5)


def test_kwargs_reach_the_constructor_and_the_parameters():
    env = make("gymnax:Catch-bsuite", rows=4, max_steps_in_episode=1e3)
    assert env.spec.roles[0].observation[0].shape == (4, 5)
    assert env.params.max_steps_in_episode == 1000
    with pytest.raises(UsageError, match="Did you mean max_steps_in_episode"):
        make("gymnax:Catch-bsuite", max_steps_per_episode=5)


def test_spaces_carry_bounds_and_categories():
    assert make("gymnax:Pendulum-v1", max_torque=3).spec.roles[0].action.bounds == ((-3, 3),)
    assert make("gymnax:FrozenLake-misc").spec.roles[0].observation[0].categories == 16


@pytest.mark.parametrize("factory", [Echo, lambda: (Echo(), gymnax.EnvParams())])
def test_a_factory_may_give_dict_observations_and_a_shaped_half_bounded_box(factory):
    env = make_env(EnvConfig(id="echo"), factory)
    assert_layout_obeys_contract(env)
    (role,) = env.spec.roles
    fields = [(field.name, field.shape, field.categories) for field in role.observation]
    assert fields == [("obs.last", (2, 1), None), ("obs.phase", (), 2)]
    assert (role.action.bounds, role.action.box_shape) == (((0, 2), None), (2, 1))

    action = Action(jnp.zeros((1, 0), jnp.int32), jnp.array([[1.5, -4.0]]))
    _, last = env.step(env.reset(KEY)[0], (action,), KEY)
    assert last.movers[0].obs["obs.last"].tolist() == [[[1.5], [0]]]
    assert (last.terminated, last.truncated) == (True, False)


def test_a_pole_that_falls_on_the_last_allowed_step_terminates():
    env, key = make("gymnax:CartPole-v1", max_steps_in_episode=1), jax.random.key(0)
    state, _ = env.reset(key)
    _, last = env.step(state.replace(theta=state.theta + 1), (choose(0),), key)
    assert last.terminated and not last.truncated
