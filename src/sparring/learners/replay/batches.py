"""Replayed rows as a loss needs them: with n-step returns, and the history that memory needs."""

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
    place: Int[Array, " rows"]  # of each row among those


class Situation(NamedTuple):
    inputs: Inputs
    legal: Legal
    history: History | None

    def features(self, actor: Actor) -> Features:
        if self.history is None:
            return actor.trunk(self.inputs)
        memory, inputs, place = self.history
        seen = split_axis(actor.trunk(inputs), (-1, len(memory)))
        recalled = jax.lax.scan(lambda state, step: actor.recall(state, step), memory, seen)[1]
        return merge_axes(recalled)[place]


class ReplayBatch(NamedTuple):
    """Q(now, action) should be reward + discount * V(ahead)."""

    now: Situation
    action: Action
    reward: Float[Array, " rows"]
    discount: Float[Array, " rows"]  # 0 after a terminal step
    ahead: Situation
    weight: Float[Array, " rows"]  # 0 for padding


class View(NamedTuple):
    """How stored rows are to be seen at present."""

    normaliser: Normaliser
    reward_unit: Float[ArrayLike, ""]
    discount: Float[ArrayLike, ""]


def lesson(
    ring: Ring,
    first: Serials,
    weight: Float[Array, " rows"],
    view: View,
    n_step: int = 1,
    length: int = 1,
) -> ReplayBatch:
    """`length` steps from each first row, time-major. A return stops where its sequence does."""
    serial, real = ring.follow(first, length + n_step - 1)
    rewards = ring.read(serial).reward / view.reward_unit
    reward, steps = jnp.zeros_like(rewards[:length]), jnp.zeros_like(serial[:length])
    for ahead in range(n_step):
        counts = real[ahead : ahead + length]
        reward += jnp.where(counts, view.discount**ahead * rewards[ahead : ahead + length], 0)
        steps += counts
    own = merge_axes(ring.read(serial[:length]))
    last = merge_axes(ring.read(serial[n_step - 1 :]))
    now = Situation(view.normaliser(own.obs), own.legal, None)
    later = Situation(view.normaliser(last.next_obs), last.next_legal, None)
    if own.memory.shape[-1]:
        start, rest = ring.read(first), merge_axes(ring.read(serial))
        seen = jax.tree.map(lambda *parts: jnp.concatenate(parts), start.obs, rest.next_obs)
        history = History(start.memory, view.normaliser(seen), jnp.arange(steps.size))
        now = now._replace(history=history)
        place = history.place + len(first) * steps.ravel()
        later = later._replace(history=history._replace(place=place))
    discount = jnp.where(last.terminated, 0, jnp.power(view.discount, steps.ravel() * 1.0))
    return ReplayBatch(
        now, own.action, reward.ravel(), discount, later, (real[:length] * weight).ravel()
    )
