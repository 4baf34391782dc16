"""A member's pure functions as programs for all members, spread over the devices."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from sparring.agents.keys import as_key
from sparring.agents.rows import over_first_axis
from sparring.agents.sharding import shard_map
from sparring.rollout.runtime import EnvRuntime
from sparring.training.device.member import Member, MemberState, RoundInputs, RoundMetrics
from sparring.training.device.placement import ENVS, MEMBERS

BY_MEMBER, EVERYWHERE = PartitionSpec(MEMBERS), PartitionSpec()
STATE: Any = MemberState(BY_MEMBER, PartitionSpec(MEMBERS, ENVS))  # type: ignore[arg-type]


def shardings(mesh: Mesh, specs: Any) -> Any:
    return jax.tree.map(lambda spec: NamedSharding(mesh, spec), specs)


def programs(
    member: Member, members: int, runtime: EnvRuntime, mesh: Mesh, calls_out: bool
) -> dict[str, Any]:
    """Jitted, by name. If they call out to Python, they take one member at a time."""
    platform = "cpu" if calls_out else mesh.devices.flat[0].platform

    def env_batches() -> jax.Array:
        device = jax.lax.axis_index((MEMBERS, ENVS)) % runtime.devices
        return device + runtime.devices * (1 + jnp.arange(members // mesh.shape[MEMBERS]))

    def init(keys: Any, offered: Any, used: Any, origin: Any) -> MemberState:
        given, afresh = origin

        def one(key: Any, slots: Any, env_batch: Any, used: Any) -> MemberState:
            return member.init(as_key(key), slots, given, env_batch, used, afresh)

        return over_first_axis(one, platform)(keys, offered, env_batches(), used)

    def train(
        state: MemberState, inputs: RoundInputs, updates: Any
    ) -> tuple[MemberState, RoundMetrics]:
        def one(
            state: MemberState, inputs: RoundInputs, env_batch: Any
        ) -> tuple[MemberState, RoundMetrics]:
            return member.train(state, inputs, updates, env_batch)

        return over_first_axis(one, platform)(state, inputs, env_batches())

    def inherit(state: MemberState, parents: Any) -> MemberState:
        learners = jax.tree.map(lambda leaf: leaf[parents], state.learners)
        return jax.vmap(member.inherit)(state, learners, parents != jnp.arange(members))

    return {
        "init": _sharded(init, mesh, (BY_MEMBER, BY_MEMBER, BY_MEMBER, EVERYWHERE), STATE),
        "train": _sharded(
            train, mesh, (STATE, BY_MEMBER, EVERYWHERE), (STATE, BY_MEMBER), donate_argnums=0
        ),
        "inherit": jax.jit(inherit, out_shardings=shardings(mesh, STATE), donate_argnums=0),
    }


def _sharded(
    function: Callable[..., Any], mesh: Mesh, inputs: Any, outputs: Any, **options: Any
) -> Any:
    mapped = shard_map(function, mesh, inputs, outputs)
    # Stated, or XLA would report arrays of width 0 as unsharded.
    return jax.jit(mapped, out_shardings=shardings(mesh, outputs), **options)
