"""A small cooperative game that is all about conventions."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from sparring.agents.records import Movers
from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, Role
from sparring.envs.contract import Env, TimeStep

DAYS, WEATHERS, PLACES = 16, 3, 4


class State(NamedTuple):
    day: jax.Array
    weather: jax.Array
    went: jax.Array  # by weather and seat, the place last chosen; -1 before any


class Meeting(Env):
    """Each day the weather is drawn, and two friends each go to a place. Both get 1 if they meet.

    A seat sees the weather, and where it and its friend last went in such weather. Each of the 64
    maps from weather to place is a convention that returns 16, and so is any agreed way of moving
    on from the last place. Random play returns 4, with anyone. Following a stranger's fixed map
    returns about 13.75, since each weather's first day is a guess.
    """

    spec = EnvSpec(
        roles=(
            Role(
                seats=(0, 1),
                observation=(ObservationField(shape=(WEATHERS + 2 * PLACES,)),),
                action=ActionSpace(branches=(PLACES,)),
            ),
        ),
        kind="cooperative",
        simultaneous=True,
        truncates=False,
    )

    def reset(self, key):
        state = State(jnp.int32(0), _weather(key), jnp.full((WEATHERS, 2), -1, jnp.int32))
        return state, _time_step(state, False)

    def step(self, state, actions, key):
        places = actions[0].discrete[:, 0]
        went = jnp.where(jnp.arange(WEATHERS)[:, None] == state.weather, places, state.went)
        state = State(state.day + 1, _weather(key), went)
        return state, _time_step(state, places[0] == places[1])


def _weather(key):
    return jax.random.randint(key, (), 0, WEATHERS)


def _time_step(state, met):
    weather = jnp.tile(jax.nn.one_hot(state.weather, WEATHERS), (2, 1))
    own = jax.nn.one_hot(state.went[state.weather], PLACES)
    obs = {"obs": jnp.concatenate([weather, own, own[::-1]], axis=1)}
    return TimeStep(
        movers=(Movers(jnp.arange(2), obs, jnp.ones((2, PLACES), bool)),),
        alive=jnp.ones(2, bool),
        reward=jnp.full((2, 1), met, jnp.float32),
        terminated=state.day >= DAYS,
        truncated=jnp.array(False),
    )
