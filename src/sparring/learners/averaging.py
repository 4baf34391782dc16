"""A running average of weights, which damps the cycles of self-play around an equilibrium."""

from typing import NamedTuple

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from sparring.agents.normaliser import Normaliser
from sparring.agents.policy import Actor, Policy
from sparring.agents.records import Decisions
from sparring.agents.rows import merge_axes

# Update t counts as about t**2, so the second half of a run is 87% of the average. A shorter
# average would follow the cycles, which slow down as the learning rate falls.
_POWER = 2


class Average(NamedTuple):
    actor: Actor
    updates: Float[Array, ""]

    @classmethod
    def of(cls, actor: Actor) -> "Average":
        return cls(actor, jnp.zeros(()))

    def including(self, actor: Actor) -> "Average":
        updates = self.updates + 1
        share = (_POWER + 1) / (_POWER + updates)
        return Average(optax.incremental_update(actor, self.actor, share), updates)

    def drift(self, normaliser: Normaliser, played: Decisions) -> Float[Array, "time envs movers"]:
        """log p(move) - log p_average(move). As a cost, its gradient is that of their KL."""
        rows = merge_axes(played, 3)
        _, distribution = Policy(normaliser, self.actor)(rows.memory, *rows.movers[1:])
        return played.log_prob - distribution.log_prob(rows.action).reshape(played.log_prob.shape)
