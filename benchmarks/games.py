"""Small games that each need one ability: memory, curiosity, or dying for a team."""

import jax
import jax.numpy as jnp

from sparring.agents.records import NOBODY, Movers
from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, Role
from sparring.envs.contract import Env, TimeStep


def cooperative(seats, width, choices):
    role = Role(
        seats=tuple(range(seats)),
        observation=(ObservationField(shape=(width,), dtype="bool"),),
        action=ActionSpace(branches=(choices,)),
    )
    return EnvSpec(roles=(role,), kind="cooperative", simultaneous=seats > 1, truncates=False)


def time_step(spec, obs, reward=0.0, over=False, alive=True):
    alive = jnp.broadcast_to(alive, spec.seats)
    movers = Movers(
        jnp.where(alive, jnp.arange(spec.seats), NOBODY),
        {"obs": obs.reshape(spec.seats, -1)},
        jnp.ones((spec.seats, spec.roles[0].action.choices), bool),
    )
    reward = jnp.broadcast_to(jnp.float32(reward), spec.seats)[:, None]
    return TimeStep((movers,), alive, reward, jnp.bool_(over), jnp.bool_(False))


class Cue(Env):
    """Shows one of 4 cues, then only noise, and pays 1 for naming the cue `delay` steps later.

    Guessing returns 1/4.
    """

    spec = cooperative(seats=1, width=9, choices=4)

    def __init__(self, delay=10):
        self.delay = delay

    def reset(self, key):
        cue_key, noise_key = jax.random.split(key)
        state = (jnp.int32(0), jax.random.randint(cue_key, (), 0, 4))
        return state, time_step(self.spec, self._obs(*state, noise_key))

    def step(self, state, actions, key):
        clock, cue = state
        asked = clock == self.delay
        right = asked & (actions[0].discrete[0, 0] == cue)
        return (clock + 1, cue), time_step(self.spec, self._obs(clock + 1, cue, key), right, asked)

    def _obs(self, clock, cue, key):
        shown = (jnp.arange(4) == cue) & (clock == 0)
        return jnp.hstack([shown, jax.random.bernoulli(key, shape=(4,)), clock == self.delay])


class Lock(Env):
    """Pays 1 for a code of `digits` presses of 4 keys. A wrong press starts the code again.

    The seat sees how far it has got, and has 3 * `digits` presses. At random, fewer than one game
    in 100 million opens a lock of 16 digits.
    """

    def __init__(self, digits=16):
        self.digits, self.spec = digits, cooperative(seats=1, width=digits + 1, choices=4)

    def reset(self, key):
        return (jnp.int32(0), jnp.int32(0)), time_step(self.spec, jnp.arange(self.digits + 1) == 0)

    def step(self, state, actions, key):
        clock, done = state
        wanted = (done * done + done // 3) % 4
        done = jnp.where(actions[0].discrete[0, 0] == wanted, done + 1, 0)
        opened = done == self.digits
        over = opened | (clock + 1 == 3 * self.digits)
        obs = jnp.arange(self.digits + 1) == done
        return (clock + 1, done), time_step(self.spec, obs, opened, over)


class Dragon(Env):
    """Three seats, of which one, drawn for each game, holds the sword.

    In the first 3 of 8 steps, action 1 attacks and dies. If the sword alone has done so, the last
    step pays 1. As in most libraries, only the living are paid, unless `pays_the_dead`. Each step
    also pays the living 0.02, so a seat that counts only its own rewards prefers to live.
    A seat sees the step, whether it holds the sword, and whether the dragon is slain.
    """

    STEPS, WINDOW, WAGE = 8, 3, 0.02
    spec = cooperative(seats=3, width=STEPS + 2, choices=2)

    def __init__(self, pays_the_dead=False):
        self.pays_the_dead = pays_the_dead

    def reset(self, key):
        sword = jnp.arange(3) == jax.random.randint(key, (), 0, 3)
        state = (jnp.int32(0), sword, jnp.ones(3, bool))
        return state, time_step(self.spec, self._obs(*state))

    def step(self, state, actions, key):
        clock, sword, alive = state
        alive &= ~((actions[0].discrete[:, 0] == 1) & (clock < self.WINDOW))
        state, last = (clock + 1, sword, alive), clock + 1 == self.STEPS
        prize = last & self.succeeded(state) & (alive | self.pays_the_dead)
        reward, over = prize + self.WAGE * alive, last | ~alive.any()
        return state, time_step(self.spec, self._obs(*state), reward, over, alive)

    def succeeded(self, state):
        _, sword, alive = state
        return jnp.all(alive != sword)

    def _obs(self, clock, sword, alive):
        step = jnp.tile(jnp.arange(self.STEPS) == clock, (3, 1))
        return jnp.column_stack([step, sword, jnp.full(3, jnp.any(sword & ~alive))])
