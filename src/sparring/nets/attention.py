"""Attention over a variable number of teammates."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sparring.nets.layers import Dense

Members = Float[Array, "groups members width"]

_HEADS, _KEY_SIZE = 4, 4


class TeamAttention(eqx.Module):
    """Outputs for each member, from its own features and attention over the others'."""

    query: Dense
    key: Dense
    mix: Dense
    head: Dense

    def __init__(self, width: int, outputs: int, key: PRNGKeyArray) -> None:
        query_key, key_key, mix_key, head_key = jax.random.split(key, 4)
        size = math.gcd(width, _HEADS) * _KEY_SIZE
        self.query, self.key = Dense(width, size, query_key), Dense(width, size, key_key)
        self.mix = Dense(2 * width + 1, width, mix_key, gain=math.sqrt(2))
        self.head = Dense(width, outputs, head_key, gain=0.1)

    def __call__(
        self, own: Members, others: Members, visible: Bool[Array, "groups members members"]
    ) -> Float[Array, "groups members outputs"]:
        """Member i reads `others[j]` where `visible[i, j]`. It may see nobody."""
        groups, members, width = own.shape
        by_head = (groups, members, len(self.key.bias) // _KEY_SIZE, -1)
        queries = self.query(own.reshape(-1, width)).reshape(by_head)
        keys = self.key(others.reshape(-1, width)).reshape(by_head)
        # Sums of products, since a CPU is slow at many tiny matrix products.
        scores = (queries[:, :, None] * keys[:, None]).sum(-1) / math.sqrt(_KEY_SIZE)
        mask = visible[..., None]
        weights = jax.nn.softmax(jnp.where(mask, scores, -1e9), axis=2) * mask
        read = (weights[..., None] * others.reshape(by_head)[:, None]).sum(2)
        # A weighted mean does not show the team's size, so that is an extra input.
        count = visible.mean(-1, keepdims=True, dtype=float)
        mixed = jnp.concatenate([own, read.reshape(own.shape), count], -1)
        hidden = jax.nn.relu(self.mix(mixed.reshape(groups * members, -1)))
        return self.head(hidden).reshape(groups, members, -1)
