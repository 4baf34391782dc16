"""Every member's state on the devices, and the calls to the programs that advance it.

Methods take and give only NumPy arrays and dicts of them, so other machines can mirror a call.
"""

from concurrent.futures import Executor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh

from sparring.agents.backend import on_accelerator
from sparring.agents.keys import GENERATOR
from sparring.agents.rows import where_rows
from sparring.agents.weights import Arrays, PolicySpec, from_arrays, nest, stack, to_arrays, unnest
from sparring.config.schema import RunConfig
from sparring.learners.replay.transitions import row_shapes
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.seating import Opponents
from sparring.rollout.vector_env import Game
from sparring.runs.agent_names import names_bot
from sparring.training.device.member import Member, RoundInputs, RoundMetrics
from sparring.training.device.memory_estimate import require_room
from sparring.training.device.placement import ENVS
from sparring.training.device.programs import BY_MEMBER, EVERYWHERE, STATE, programs, shardings
from sparring.training.device.transfer import fetch, place, put


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _without_keys(tree: Any) -> Any:
    """A game's state may hold random keys, which NumPy cannot."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if _is_key(leaf) else leaf, tree)


def _run_once() -> dict[str, Any] | None:
    """Compiler options for a program that seldom runs. Level 0 would round differently."""
    is_set = on_accelerator() or jax.config.values.get("jax_disable_most_optimizations")
    return None if is_set else {"xla_backend_optimization_level": 1}


def concatenate(by_seed: list[Arrays]) -> Arrays:
    """Several seeds' members, side by side as the engine holds them."""
    return {name: np.concatenate([each[name] for each in by_seed]) for name in by_seed[0]}


def pack_opponents(
    offered: np.ndarray,
    slots: np.ndarray,
    snapshots: list[Arrays],
    bots: list[int],
    plays_itself: bool = True,
) -> Arrays:
    """For each member's slots, `slots` holds an index into both `snapshots` and `bots`."""
    return {
        "offered": offered.astype(np.int32),
        "slots": slots,
        "plays_itself": np.full(len(slots), plays_itself),
        "bots": np.array(bots, np.int32)[slots],
        **nest({"snapshots": stack(snapshots) if snapshots else {}}),
    }


def open_runtime(config: RunConfig, game: Game, mesh: Mesh) -> EnvRuntime:
    bots = [*config.league.bots, *filter(names_bot, config.eval.against)]
    return EnvRuntime(game, config.env, bots, len(mesh.local_devices))


class Engine:
    def __init__(self, config: RunConfig, runtime: EnvRuntime, mesh: Mesh, members: int) -> None:
        self._config, self._runtime, self._mesh, self._members = config, runtime, mesh, members
        self._policy_spec = PolicySpec(spec=runtime.spec, network=config.network)
        self._member = Member(config, runtime, mesh.shape[ENVS])
        self._programs = programs(self._member, members, mesh)
        self._by_member, self._everywhere = shardings(mesh, (BY_MEMBER, EVERYWHERE))
        self._shardings = shardings(mesh, STATE)
        self._state: Any = None

        self._given = self._policy_spec.zeros() if config.init_from else {}
        shapes = self._programs["init"].eval_shape(
            *self._init_arguments(*self._blank_keys_and_offers(), self._given)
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
        """Trace here, and compile in `threads`. Returns what to wait for."""

        def finish(name: str, lowered: Any) -> None:
            self._programs[name] = lowered.compile(_run_once() if name == "init" else None)
            if name == "train":
                require_room(self._programs[name], self._mesh)

        def submit(name: str, *arguments: Any) -> Any:
            return threads.submit(finish, name, self._programs[name].lower(*arguments))

        zeros = np.zeros(self._members, np.int32)
        hyper = dict.fromkeys([*self._config.learner.continuous(), "progress"], zeros)
        slots = np.zeros((self._members, self._config.league.slots), int)
        keys, offered = self._blank_keys_and_offers()
        opponents = pack_opponents(offered, slots, [self._policy_spec.zeros()], [0])
        inputs = self._inputs(keys, hyper, zeros[0], opponents)
        futures = [
            # It is traced already, so it compiles while `train` is being traced.
            submit("init", *self._init_arguments(keys, offered, self._given)),
            submit("train", self._shapes, inputs, self._put_everywhere(np.array(zeros[0]))),
        ]
        if self._config.population.size > 1:
            futures.append(submit("inherit", self._shapes, self._put_everywhere(zeros)))
        return futures

    def start(self, keys: np.ndarray, offered: np.ndarray, given: Arrays) -> None:
        """Fresh members; with `given`, they start from those weights."""
        self._state = self._programs["init"](*self._init_arguments(keys, offered, given))
        for role, policy in self._policy_spec.policies(given).items() if given else ():
            if policy.value:
                self._apply(role, "with_value", policy.value)
        self._wait()

    def fill_replay(self, experience: Arrays) -> None:
        """Put rows into every member's replay, for the roles that have some."""
        for role in self._policy_spec.spec.roles:
            if arrays := unnest(experience, role.name):
                rows = from_arrays((row_shapes(role, 0), 0), arrays)
                self._apply(role.name, "add_transitions", *rows)

    def _apply(self, role: str, method: str, *arguments: Any) -> None:
        """Replace each member's training state with `learner.method(state, *arguments)`."""
        each = jax.vmap(getattr(self._member.learners[role], method), (0, *[None] * len(arguments)))
        every = jax.jit(each, out_shardings=self._by_member, donate_argnums=0)
        state = every(self._state.learners[role], *self._put_everywhere(arguments))
        self._state = self._state._replace(learners=self._state.learners | {role: state})

    def load(self, state: Arrays) -> None:
        def restore(shape: Any, array: np.ndarray) -> jax.Array:
            # A version 1 checkpoint may hold an observation in another dtype.
            placed = put(
                array if _is_key(shape) else array.astype(shape.dtype, copy=False), shape.sharding
            )
            return jax.random.wrap_key_data(placed, impl=GENERATOR) if _is_key(shape) else placed

        self._state = jax.tree.map(restore, self._shapes, from_arrays(self._shapes, state))

    def train(
        self,
        keys: np.ndarray,
        hyper: Arrays,
        progress_per_update: np.ndarray,
        opponents: Arrays,
        updates: np.ndarray,
    ) -> RoundMetrics:
        """One round, against what `pack_opponents` gives."""
        inputs = self._inputs(keys, hyper, progress_per_update, opponents)
        self._state, metrics = self._programs["train"](
            self._state, inputs, self._put_everywhere(updates.astype(np.int32))
        )
        self._wait()
        metrics = fetch(metrics, self._mesh)
        self._runtime.raise_error(metrics.violations)
        return metrics

    def inherit(self, parents: np.ndarray) -> None:
        self._state = self._programs["inherit"](
            self._state, self._put_everywhere(parents.astype(np.int32))
        )

    def restart_games(self, members: np.ndarray, keys: np.ndarray, offered: np.ndarray) -> None:
        """New games where `members` is true."""
        fresh = self._programs["init"](
            *self._init_arguments(keys, offered, self._given, members)
        ).games
        choose = jax.jit(where_rows, out_shardings=self._shardings.games)
        games = choose(put(members, self._by_member), fresh, self._state.games)
        self._state = self._state._replace(games=games)
        self._wait()

    def policies(self) -> Arrays:
        return to_arrays(fetch(self._programs["policies"](self._state), self._mesh))

    def state(self) -> Arrays:
        return to_arrays(fetch(_without_keys(self._state), self._mesh))

    def _wait(self) -> None:
        jax.block_until_ready(self._state)
        self._runtime.raise_error()

    def _blank_keys_and_offers(self) -> tuple[np.ndarray, np.ndarray]:
        keys = np.zeros((self._members, 2), np.uint32)
        return keys, np.zeros((self._members, self._config.league.offered), np.int32)

    def _put_everywhere(self, tree: Any) -> Any:
        return put(tree, self._everywhere)

    def _init_arguments(
        self, keys: np.ndarray, offered: np.ndarray, given: Arrays, used: np.ndarray | bool = True
    ) -> tuple:
        weights = given or self._given  # the compiled program takes some, or never any
        policies = from_arrays(self._policy_spec.template, weights) if weights else None
        by_member = (keys, offered.astype(np.int32), np.full(self._members, used))
        return *put(by_member, self._by_member), self._put_everywhere(
            (policies, np.array(not given))
        )

    def _inputs(
        self, keys: np.ndarray, hyper: Arrays, progress_per_update: np.ndarray, opponents: Arrays
    ) -> RoundInputs:
        numbers = (hyper, np.full(self._members, progress_per_update))
        numbers = jax.tree.map(lambda values: values.astype(np.float32), numbers)
        return RoundInputs(*put((keys, *numbers), self._by_member), self._opponents(opponents))  # type: ignore[call-arg]

    def _opponents(self, packed: Arrays) -> Opponents | None:
        if not (slots := packed["slots"]).size:
            return None

        def by_slot(stacked: np.ndarray) -> jax.Array:
            shape = slots.shape + stacked.shape[1:]
            return place(self._by_member, shape, lambda index: stacked[slots[index[0]]])

        snapshots = from_arrays(self._policy_spec.template, unnest(packed, "snapshots"))
        by_member = (packed["offered"], packed["bots"], packed["plays_itself"])
        offered, bots, plays_itself = put(by_member, self._by_member)
        policies = jax.tree.map(by_slot, snapshots)
        return Opponents(
            policies, offered, bots if self._config.league.bots else None, plays_itself
        )
