"""Batches from the replay buffer, with n-step returns and history for recurrent networks."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from sparring.agents.normaliser import Normaliser
from sparring.agents.policy import Actor, Features, Legal, Memory
from sparring.agents.rows import merge_axes, split_axis
from sparring.learners.replay.ring import Ring, Serials
from sparring.nets.distributions import Action
from sparring.nets.trunk import Inputs


class History(NamedTuple):
    memory: Memory  # as stored with each sequence's first row
    inputs: Inputs  # [steps * sequences]
    place: Int[Array, " rows"]  # each row's index in `inputs`


class PolicyInput(NamedTuple):
    inputs: Inputs
    legal: Legal
    history: History | None

    def features(self, actor: Actor) -> Features:
        if self.history is None:
            return actor.trunk(self.inputs)
        memory, inputs, place = self.history
        seen = split_axis(actor.trunk(inputs), (-1, len(memory)))
        output = jax.lax.scan(lambda state, step: actor.step_memory(state, step), memory, seen)[1]
        return merge_axes(output)[place]


class ReplayBatch(NamedTuple):
    """Q(now, action) should be reward + discount * V(ahead)."""

    now: PolicyInput
    action: Action
    reward: Float[Array, " rows"]
    discount: Float[Array, " rows"]  # 0 after a terminal step
    ahead: PolicyInput
    weight: Float[Array, " rows"]  # 0 for padding


class Scaling(NamedTuple):
    """The current scaling of stored observations and rewards, and the discount."""

    normaliser: Normaliser
    reward_scale: Float[ArrayLike, ""]
    discount: Float[ArrayLike, ""]


def make_batch(
    ring: Ring,
    first: Serials,
    weight: Float[Array, " rows"],
    scaling: Scaling,
    n_step: int = 1,
    length: int = 1,
) -> ReplayBatch:
    """`length` steps from each first row, time-major. A return stops where its sequence does."""
    serial, real = ring.follow(first, length + n_step - 1)
    rewards = ring.read(serial).reward / scaling.reward_scale
    reward, steps = jnp.zeros_like(rewards[:length]), jnp.zeros_like(serial[:length])
    for ahead in range(n_step):
        counts = real[ahead : ahead + length]
        reward += jnp.where(counts, scaling.discount**ahead * rewards[ahead : ahead + length], 0)
        steps += counts
    own = merge_axes(ring.read(serial[:length]))
    last = merge_axes(ring.read(serial[n_step - 1 :]))
    now = PolicyInput(scaling.normaliser(own.obs), own.legal, None)
    later = PolicyInput(scaling.normaliser(last.next_obs), last.next_legal, None)
    if own.memory.shape[-1]:
        start, rest = ring.read(first), merge_axes(ring.read(serial))
        seen = jax.tree.map(lambda *parts: jnp.concatenate(parts), start.obs, rest.next_obs)
        history = History(start.memory, scaling.normaliser(seen), jnp.arange(steps.size))
        now = now._replace(history=history)
        place = history.place + len(first) * steps.ravel()
        later = later._replace(history=history._replace(place=place))
    discount = jnp.where(last.terminated, 0, jnp.power(scaling.discount, steps.ravel() * 1.0))
    return ReplayBatch(
        now, own.action, reward.ravel(), discount, later, (real[:length] * weight).ravel()
    )
