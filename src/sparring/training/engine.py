"""Every member's state on the devices, and the compiled programs that advance it.

Methods take and give only NumPy arrays and dicts of them, so other machines can mirror a call.
"""

import functools
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from sparring.agents.keys import GENERATOR, as_key
from sparring.agents.rows import over_first_axis, where_rows
from sparring.agents.weights import Arrays, Blueprint, from_arrays, stack, to_arrays
from sparring.envs.contract import Env
from sparring.rollout.seating import Lineup
from sparring.training.config import RunConfig
from sparring.training.member import Member, MemberState, Orders, Report
from sparring.training.placement import ENVS, MEMBERS
from sparring.training.transfer import fetch, place, put

_BY_MEMBER = PartitionSpec(MEMBERS)
_STATE: Any = MemberState(_BY_MEMBER, PartitionSpec(MEMBERS, ENVS))  # type: ignore[arg-type]


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _without_keys(tree: Any) -> Any:
    """A game's state may hold random keys, which NumPy cannot."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if _is_key(leaf) else leaf, tree)


class Engine:
    def __init__(self, config: RunConfig, env: Env, mesh: Mesh, members: int) -> None:
        self._config, self._mesh, self._members = config, mesh, members
        self._blueprint = Blueprint(spec=env.spec, network=config.network)
        self._member = member = Member(config, env, mesh.shape[ENVS])
        self._by_member = NamedSharding(mesh, _BY_MEMBER)
        self._everywhere = NamedSharding(mesh, PartitionSpec())
        self._shardings = jax.tree.map(lambda spec: NamedSharding(mesh, spec), _STATE)
        self._state: Any = None
        platform = mesh.devices.flat[0].platform

        def init(keys: Any, offered: Any, given: Any) -> MemberState:
            one = over_first_axis(
                lambda key, slots: member.init(as_key(key), slots, given), platform
            )
            return one(keys, offered)

        def train(state: MemberState, orders: Orders, updates: Any) -> tuple[MemberState, Report]:
            return over_first_axis(functools.partial(member.train, updates=updates), platform)(
                state, orders
            )

        def inherit(state: MemberState, parents: Any) -> MemberState:
            learners = jax.tree.map(lambda leaf: leaf[parents], state.learners)
            return jax.vmap(member.inherit)(state, learners, parents != jnp.arange(members))

        self._init = self._sharded(init, (_BY_MEMBER, _BY_MEMBER, PartitionSpec()), _STATE)
        self._train = self._sharded(
            train, (_STATE, _BY_MEMBER, PartitionSpec()), (_STATE, _BY_MEMBER), donate_argnums=0
        )
        self._inherit: Any = jax.jit(inherit, out_shardings=self._shardings, donate_argnums=0)

        self._keys = np.zeros((members, 2), np.uint32)
        self._offered = np.zeros((members, config.league.offered), np.int32)
        self._given = self._blueprint.zeros() if config.init_from else {}
        shapes = self._init.eval_shape(
            *self._init_arguments(self._keys, self._offered, self._given)
        )
        self._shapes = jax.tree.map(
            lambda leaf, sharding: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding),
            shapes,
            jax.tree.broadcast(self._shardings, shapes),
        )

    def template(self, members: int) -> Any:
        """The shapes of what `state` gives, for so many of the members."""
        return jax.tree.map(
            lambda leaf: jax.ShapeDtypeStruct((members, *leaf.shape[1:]), leaf.dtype),
            jax.eval_shape(_without_keys, self._shapes),
        )

    def compile(self, threads: Executor) -> list[Any]:
        """Trace here, and compile in `threads`, the slowest first. Returns what to wait for."""

        def finish(name: str, lowered: Any) -> None:
            setattr(self, name, lowered.compile())

        def submit(name: str, *arguments: Any) -> Any:
            return threads.submit(finish, name, getattr(self, name).lower(*arguments))

        zeros = np.zeros(self._members, np.int32)
        hyper = dict.fromkeys([*self._config.learner.continuous(), "progress"], zeros)
        slots = np.zeros((self._members, self._config.league.slots), int)
        snapshots = stack([self._blueprint.zeros()])
        orders = self._orders(self._keys, hyper, zeros[0], self._offered, slots, snapshots)
        futures = [
            submit("_train", self._shapes, orders, self._put_everywhere(np.array(zeros[0]))),
            submit("_init", *self._init_arguments(self._keys, self._offered, self._given)),
        ]
        if self._config.population.size > 1:
            futures.append(submit("_inherit", self._shapes, self._put_everywhere(zeros)))
        return futures

    def start(self, keys: np.ndarray, offered: np.ndarray, given: Arrays) -> None:
        """Fresh members; with `given`, they start from those weights."""
        self._state = self._init(*self._init_arguments(keys, offered, given))

    def load(self, state: Arrays) -> None:
        def restore(shape: Any, array: np.ndarray) -> jax.Array:
            placed = put(array, shape.sharding)
            return jax.random.wrap_key_data(placed, impl=GENERATOR) if _is_key(shape) else placed

        self._state = jax.tree.map(restore, self._shapes, from_arrays(self._shapes, state))

    def train(
        self,
        keys: np.ndarray,
        hyper: Arrays,
        progress_per_update: np.ndarray,
        offered: np.ndarray,
        slots: np.ndarray,
        snapshots: Arrays,
        updates: np.ndarray,
    ) -> Report:
        """One round. `slots` says which of the stacked `snapshots` sits in each member's slots."""
        orders = self._orders(keys, hyper, progress_per_update, offered, slots, snapshots)
        self._state, report = self._train(
            self._state, orders, self._put_everywhere(updates.astype(np.int32))
        )
        return fetch(report, self._mesh)

    def inherit(self, parents: np.ndarray) -> None:
        self._state = self._inherit(self._state, self._put_everywhere(parents.astype(np.int32)))

    def restart_games(self, members: np.ndarray, keys: np.ndarray, offered: np.ndarray) -> None:
        """New games where `members` is true: a diverged policy may have left NaN in the old."""
        fresh = self._init(*self._init_arguments(keys, offered, self._given)).games
        choose = jax.jit(where_rows, out_shardings=self._shardings.games)
        games = choose(put(members, self._by_member), fresh, self._state.games)
        self._state = self._state._replace(games=games)

    def policies(self) -> Arrays:
        return to_arrays(fetch(self._member.policies(self._state), self._mesh))

    def state(self) -> Arrays:
        return to_arrays(fetch(_without_keys(self._state), self._mesh))

    def _sharded(
        self, function: Callable[..., Any], inputs: Any, outputs: Any, **options: Any
    ) -> Any:
        mapped = jax.shard_map(
            function, mesh=self._mesh, in_specs=inputs, out_specs=outputs, check_vma=False
        )
        # Stated, or XLA would report arrays of width 0 as unsharded.
        shardings = jax.tree.map(lambda spec: NamedSharding(self._mesh, spec), outputs)
        return jax.jit(mapped, out_shardings=shardings, **options)

    def _put_everywhere(self, tree: Any) -> Any:
        return put(tree, self._everywhere)

    def _init_arguments(self, keys: np.ndarray, offered: np.ndarray, given: Arrays) -> tuple:
        policies = from_arrays(self._blueprint.template, given) if given else None
        return *put((keys, offered.astype(np.int32)), self._by_member), self._put_everywhere(
            policies
        )

    def _orders(
        self,
        keys: np.ndarray,
        hyper: Arrays,
        progress_per_update: np.ndarray,
        offered: np.ndarray,
        slots: np.ndarray,
        snapshots: Arrays,
    ) -> Orders:
        def seated(stacked: np.ndarray) -> jax.Array:
            shape = slots.shape + stacked.shape[1:]
            return place(self._by_member, shape, lambda index: stacked[slots[index[0]]])

        lineup = None
        if slots.size:
            policies = jax.tree.map(seated, from_arrays(self._blueprint.template, snapshots))
            lineup = Lineup(policies, put(offered.astype(np.int32), self._by_member))
        numbers = (hyper, np.full(self._members, progress_per_update))
        numbers = jax.tree.map(lambda values: values.astype(np.float32), numbers)
        return Orders(*put((keys, *numbers), self._by_member), lineup)  # type: ignore[call-arg]
