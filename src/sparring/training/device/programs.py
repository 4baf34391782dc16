"""A member's pure functions as programs for all members, spread over the devices."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from sparring.agents.backend import on_accelerator
from sparring.agents.keys import as_key
from sparring.agents.rows import over_first_axis
from sparring.agents.sharding import shard_map
from sparring.training.device.member import Member, MemberState, RoundInputs, RoundMetrics
from sparring.training.device.placement import ENVS, MEMBERS

BY_MEMBER, EVERYWHERE = PartitionSpec(MEMBERS), PartitionSpec()
STATE: Any = MemberState(BY_MEMBER, PartitionSpec(MEMBERS, ENVS))  # type: ignore[arg-type]


def shardings(mesh: Mesh, specs: Any) -> Any:
    return jax.tree.map(lambda spec: NamedSharding(mesh, spec), specs)


def programs(member: Member, members: int, mesh: Mesh) -> dict[str, Any]:
    """Jitted, by name. If they call out to Python, they take one member at a time."""
    side_by_side = on_accelerator() and not member.calls_python

    def for_each_member(function: Callable[..., Any], *arguments: Any) -> Any:
        device = jax.lax.axis_index((MEMBERS, ENVS))

        def one(index: jax.Array, *own: Any) -> Any:
            return function(member.on_device(device, index), *own)

        indices = jnp.arange(members // mesh.shape[MEMBERS])
        return over_first_axis(one, side_by_side)(indices, *arguments)

    def init(keys: Any, offered: Any, used: Any, origin: Any) -> MemberState:
        given, afresh = origin

        def one(member: Member, key: Any, slots: Any, used: Any) -> MemberState:
            return member.init(as_key(key), slots, given, used, afresh)

        return for_each_member(one, keys, offered, used)

    def train(
        state: MemberState, inputs: RoundInputs, updates: Any
    ) -> tuple[MemberState, RoundMetrics]:
        return for_each_member(functools.partial(Member.train, updates=updates), state, inputs)

    def inherit(state: MemberState, parents: Any) -> MemberState:
        learners = jax.tree.map(lambda leaf: leaf[parents], state.learners)
        return jax.vmap(member.inherit)(state, learners, parents != jnp.arange(members))

    return {
        "init": _sharded(init, mesh, (BY_MEMBER, BY_MEMBER, BY_MEMBER, EVERYWHERE), STATE),
        "train": _sharded(
            train, mesh, (STATE, BY_MEMBER, EVERYWHERE), (STATE, BY_MEMBER), donate_argnums=0
        ),
        "inherit": jax.jit(inherit, out_shardings=shardings(mesh, STATE), donate_argnums=0),
        "policies": jax.jit(member.policies, out_shardings=shardings(mesh, BY_MEMBER)),
    }


def _sharded(
    function: Callable[..., Any], mesh: Mesh, inputs: Any, outputs: Any, **options: Any
) -> Any:
    mapped = shard_map(function, mesh, inputs, outputs)
    # Stated, or XLA would report arrays of width 0 as unsharded.
    return jax.jit(mapped, out_shardings=shardings(mesh, outputs), **options)
