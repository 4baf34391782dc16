"""The value that a snapshot keeps: the mover's expected return, in the game's units."""

from collections.abc import Collection

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.core.spaces import Role
from sparring.nets.config import NetworkConfig
from sparring.nets.layers import Dense
from sparring.nets.memory import Cell
from sparring.nets.trunk import AnyTrunk, build_trunk


class Value(eqx.Module):
    """`scale * (head(features) + per_logit * the best legal logit of each branch) + shift`."""

    head: Dense  # with one output
    scale: Float[Array, ""]
    shift: Float[Array, ""]
    trunk: AnyTrunk | None = None  # None: the head reads the actor's features
    cell: Cell | None = None  # in a seat's memory vector, its state comes after the actor's
    per_logit: Float[Array, ""] | None = None  # for Q-learning, whose logits are advantages

    @classmethod
    def fresh(
        cls, role: Role, network: NetworkConfig, parts: Collection[str], key: PRNGKeyArray
    ) -> "Value":
        """With those of the optional fields that `parts` names."""
        trunk, cell = build_trunk(role.observation, network, key, key)
        return cls(
            Dense(trunk.width, 1, key),
            jnp.zeros(()),
            jnp.zeros(()),
            trunk if "trunk" in parts or "cell" in parts else None,
            cell if "cell" in parts else None,
            jnp.zeros(()) if "per_logit" in parts else None,
        )
