"""Running means and variances, and the network inputs made with them."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from sparring.agents.records import Observation
from sparring.core.spaces import ObservationField
from sparring.nets.trunk import Inputs

CLIP = 5.0

Axes = tuple[str, ...]  # the named device axes over which one member's rows are spread


class Moments(eqx.Module):
    count: Float[Array, ""]
    mean: Float[Array, " size"]
    variance: Float[Array, " size"]

    @classmethod
    def empty(cls, size: int) -> "Moments":
        return cls(jnp.zeros(()), jnp.zeros(size), jnp.ones(size))

    @property
    def scale(self) -> Float[Array, " size"]:
        return jnp.sqrt(self.variance + 1e-8)

    def including(
        self, rows: Float[Array, "rows size"], used: Bool[Array, " rows"], axes: Axes = ()
    ) -> "Moments":
        """Merge centred sums (Chan et al.): E[x²] - E[x]² cancels badly far from zero."""
        used = used[:, None]
        count, total = jax.lax.psum((used.sum(dtype=float), rows.sum(0, where=used)), axes)
        mean = total / jnp.maximum(count, 1)
        squares = jax.lax.psum(jnp.square(rows - mean).sum(0, where=used), axes)
        share = count / jnp.maximum(self.count + count, 1)
        shift = mean - self.mean
        variance = (1 - share) * (self.variance + share * shift**2)
        variance += share * squares / jnp.maximum(count, 1)
        return Moments(self.count + count, self.mean + share * shift, variance)


class Normaliser(eqx.Module):
    """Standardises amounts (a grid by channel). Booleans pass, and labels become one-hot."""

    moments: dict[str, Moments]
    fields: tuple[ObservationField, ...] = eqx.field(static=True)

    @classmethod
    def empty(cls, fields: tuple[ObservationField, ...]) -> "Normaliser":
        moments = {
            field.name: Moments.empty(field.grid[-1] if field.is_grid else field.width)
            for field in fields
            if field.dtype != "bool" and field.categories is None
        }
        return cls(moments, fields)

    def __call__(self, obs: Observation) -> Inputs:
        inputs = {}
        for field in self.fields:
            values = _channels_last(field, obs[field.name])
            if field.categories:
                values = jax.nn.one_hot(values.astype(int) - field.start, field.categories)
            elif moments := self.moments.get(field.name):
                values = values.reshape(-1, len(moments.mean))
                values = jnp.clip((values - moments.mean) / moments.scale, -CLIP, CLIP)
            inputs[field.name] = values.reshape(-1, field.width).astype(jnp.float32)
        return inputs

    def including(
        self, obs: Observation, used: Bool[Array, " rows"], axes: Axes = ()
    ) -> "Normaliser":
        updated = {}
        for field in self.fields:
            if moments := self.moments.get(field.name):
                rows = _channels_last(field, obs[field.name]).reshape(-1, len(moments.mean))
                each = jnp.repeat(used, len(rows) // len(used))
                updated[field.name] = moments.including(rows.astype(jnp.float32), each, axes)
        return Normaliser(updated, self.fields)


def _channels_last(field: ObservationField, values: Array) -> Array:
    return jnp.moveaxis(values, -3, -1) if field.channels_first else values
