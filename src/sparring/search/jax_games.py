"""The simulator of a JAX game. Each node's state is a row of bytes on the host."""

import copy
import math
import re
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray, UInt8

from sparring.agents.keys import as_key
from sparring.agents.records import Movers
from sparring.core.spaces import EnvSpec
from sparring.envs.contract import Env, TimeStep
from sparring.envs.layout import cast_like
from sparring.envs.pgx_adapter import PgxEnv
from sparring.envs.stepped_game import SteppedGame, zero_actions
from sparring.nets.distributions import Action
from sparring.search.blocks import in_blocks
from sparring.search.contract import ROLLOUT_STEPS, Nodes, Positions, Values, seat_and_legal
from sparring.search.survey import Survey, survey_game


class FreshDice(Env):
    """The game with any keys in its state replaced at every step, as they decide future dice."""

    def __init__(self, env: Env) -> None:
        self.spec, self._env, key = env.spec, env, as_key(np.zeros(2, np.uint32))
        self.layout, _ = jax.eval_shape(env.reset, key)
        program = str(jax.make_jaxpr(env.step)(self.layout, zero_actions(env.spec), key))
        primitives = set(re.findall(r"\b(?:random_[a-z]+|threefry2x32)\b", program))
        self.has_chance = bool(primitives)
        self._has_raw_keys = "random_wrap" in primitives  # as `jax.random.PRNGKey` makes them

    def reset(self, key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        return self._env.reset(key)

    def step(
        self, state: Any, actions: tuple[Action, ...], key: PRNGKeyArray
    ) -> tuple[Any, TimeStep]:
        leaves, structure = jax.tree.flatten(state)
        for at, leaf in enumerate(leaves):
            data = _key_data(leaf)
            is_raw_key = self._has_raw_keys and data.dtype == "uint32" and data.shape[-1:] == (2,)
            if _is_key(leaf) or is_raw_key:
                key, fresh = jax.random.split(key)
                leaves[at] = _as_type_of(leaf, jax.random.bits(fresh, data.shape))
        state, step = self._env.step(jax.tree.unflatten(structure, leaves), actions, key)
        return cast_like(state, self.layout), step


class JaxSimulator:
    """Compiles once. `at` gives it games to search."""

    _games: tuple[np.ndarray, Positions]

    def __init__(self, env: Env, spec: EnvSpec, timeout: float) -> None:
        self.spec, self._env = spec, FreshDice(env)
        if isinstance(env, PgxEnv) and env.is_built_in and env.spec.perfect_information:
            self.survey = Survey(total=0.0 if spec.is_scored else None, pays_at_end=spec.is_scored)
        else:
            game = SteppedGame(self._env, optimise=False)
            self.survey = survey_game(lambda: copy.copy(game), spec, timeout)
        self._data = jax.eval_shape(_data_of, self._env.layout)
        self._width = 1 + sum(leaf.size * leaf.dtype.itemsize for leaf in self._data)
        self.state_bytes = self._width + sum(
            field.width for role in spec.roles for field in role.observation
        )
        self._step, self._rollout = jax.jit(self._step_rows), jax.jit(self._rollout_rows)

    def at(self, state: Any, movers: tuple[Movers, ...], is_over: Any = False) -> "JaxSimulator":
        """The games of a batched state, whose time step has these `movers`."""
        bound, count = copy.copy(self), len(movers[0].seat)
        reward = np.zeros((count, self.spec.seats), np.float32)
        positions = Positions(
            _only_mover(jax.device_get(movers)),
            reward,
            np.broadcast_to(is_over, count),
            np.zeros(count, bool),
        )
        leaves = zip(_data_of(state), self._data, strict=True)
        arrays = [np.ascontiguousarray(leaf, like.dtype) for leaf, like in leaves]
        bound._games = _pack(arrays, count, np), positions
        return bound

    def load(self, games: Any, roots: Nodes, capacity: int) -> Positions:
        states, positions = self._games
        self._states = np.zeros((capacity, self._width), np.uint8)
        self._states[roots] = states[games]
        return positions.take(games)

    def step(
        self, parents: Nodes, actions: Any, children: Nodes, rng: np.random.Generator
    ) -> Positions:
        keys = rng.integers(2**32, size=(len(parents), 2), dtype=np.uint32)
        self._states[children], movers, reward, is_over = in_blocks(
            self._step, self._states[parents], actions, keys
        )
        return Positions(movers, reward, is_over, np.full(len(parents), self._env.has_chance))

    def rollout(self, nodes: Nodes, legal: Any, rng: np.random.Generator) -> Values:
        keys = rng.integers(2**32, size=(len(nodes), 2), dtype=np.uint32)
        return in_blocks(self._rollout, self._states[nodes], legal, keys)

    def _advance(self, state: Any, action: Array, keys: PRNGKeyArray) -> tuple[Any, ...]:
        """Every role is given the action, and those that do not move ignore it."""
        nothing = jnp.zeros((len(action), 1, 0))
        actions = tuple(
            Action(jnp.minimum(action, role.action.choices - 1)[:, None, None], nothing)
            for role in self.spec.roles
        )
        state, step = jax.vmap(self._env.step)(state, actions, keys)
        reward = step.reward[..., 0].astype(jnp.float32)
        return state, _only_mover(step.movers), reward, step.terminated | step.truncated

    def _unpacked(self, rows: UInt8[Array, "rows bytes"]) -> Any:
        return jax.vmap(lambda row: _unpack(row, self._env.layout))(rows)

    def _step_rows(self, rows: Array, actions: Array, keys: Array) -> tuple[Any, ...]:
        state, *results = self._advance(self._unpacked(rows), actions, as_key(keys))
        return _pack(_data_of(state), len(rows), jnp), *results

    def _rollout_rows(self, rows: Array, legal: Array, keys: Array) -> Array:
        def advance(now: tuple[Any, ...]) -> tuple[Any, ...]:
            state, legal, returns, is_over, steps = now
            move_key, dice_key = jax.random.split(jax.random.fold_in(as_key(keys[0]), steps))
            counted = legal.cumsum(1)
            place = jax.random.uniform(move_key, (len(rows), 1)) * counted[:, -1:]
            dice = jax.random.split(dice_key, len(rows))
            state, movers, reward, ends = self._advance(state, (counted > place).argmax(1), dice)
            returns += jnp.where(is_over[:, None], 0, reward)
            return state, seat_and_legal(movers, jnp)[1], returns, is_over | ends, steps + 1

        returns, is_over = jnp.zeros((len(rows), self.spec.seats)), jnp.zeros(len(rows), bool)
        start = (self._unpacked(rows), legal, returns, is_over, 0)
        end = jax.lax.while_loop(
            lambda now: ~now[3].all() & (now[4] < ROLLOUT_STEPS), advance, start
        )
        return end[2]


def _only_mover(movers: tuple[Movers, ...]) -> tuple[Movers, ...]:
    return jax.tree.map(lambda leaf: leaf[:, 0], movers)


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _key_data(leaf: Any) -> Any:
    return jax.random.key_data(leaf) if _is_key(leaf) else leaf


def _as_type_of(like: Any, data: Array) -> Any:
    """Undo `_key_data`. `like` may be only a shape and a dtype."""
    if not _is_key(like):
        return data
    return jax.random.wrap_key_data(data, impl=jax.random.key_impl(jnp.zeros((), like.dtype)))


def _data_of(state: Any) -> list[Any]:
    return list(map(_key_data, jax.tree.leaves(state)))


def _pack(arrays: list[Any], rows: int, xp: Any) -> UInt8[Any, "rows bytes"]:
    """One array enters and leaves a compiled program far faster than a dozen."""
    parts = (array.reshape(rows, array.size // rows).view(np.uint8) for array in arrays)
    return xp.concatenate([xp.zeros((rows, 1), np.uint8), *parts], 1)


def _unpack(row: UInt8[Array, " bytes"], layout: Any) -> Any:
    end = 1  # after a byte that keeps the row from being empty

    def take(like: Any) -> Any:
        nonlocal end
        data = jax.eval_shape(_key_data, like)
        start, end = end, end + math.prod(data.shape) * data.dtype.itemsize
        return _as_type_of(like, row[start:end].view(data.dtype).reshape(data.shape))

    return jax.tree.map(take, layout)
