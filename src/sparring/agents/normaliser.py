"""Running means and standard deviations, and the network inputs made with them."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from sparring.agents.records import Observation
from sparring.core.spaces import ObservationField
from sparring.nets.trunk import Inputs

CLIP = 5.0
LARGEST = float(jnp.finfo(jnp.float32).max)

# Times this, the difference of any two numbers is finite, and its reciprocal is not flushed to 0.
_HEADROOM = 2.0**-4
_LEAST = float(jnp.finfo(jnp.float32).tiny) / _HEADROOM
_SCALE_OF_A_CONSTANT = 1e-30  # any change is clipped, and a gradient through it stays finite

Axes = tuple[str, ...]  # the named device axes over which one member's rows are spread


class Moments(eqx.Module):
    """Right for any float32. It holds no variance, as a square leaves that range at either end."""

    count: Float[Array, ""]
    mean: Float[Array, " size"]
    deviation: Float[Array, " size"]

    @classmethod
    def empty(cls, size: int, deviation: float = 1.0) -> "Moments":
        """`deviation` stands until the first row is included."""
        return cls(jnp.zeros(()), jnp.zeros(size), jnp.full(size, deviation, float))

    @property
    def scale(self) -> Float[Array, " size"]:
        """The deviation, but never 0."""
        return jnp.where(self.deviation < _LEAST, _SCALE_OF_A_CONSTANT, self.deviation)

    def standardised(self, values: Any) -> Any:
        """Only arithmetic, so that it also serves to write an ONNX graph."""
        return (values * _HEADROOM - self.mean * _HEADROOM) / (self.scale * _HEADROOM)

    def including(
        self, rows: Float[Array, "rows size"], used: Bool[Array, " rows"], axes: Axes = ()
    ) -> "Moments":
        new = _pooled(used.astype(float), rows, jnp.zeros(()))
        parts = jnp.stack(jnp.broadcast_arrays(*new))  # as one array, for one collective
        parts = jax.lax.all_gather(parts, axes) if axes else parts[None]
        own = jnp.stack(jnp.broadcast_arrays(self.count, self.mean, self.deviation))
        counts, means, deviations = jnp.unstack(jnp.concatenate([own[None], parts]), axis=1)
        count, mean, deviation = _pooled(counts.max(1, initial=0), means, deviations)
        return Moments(count, mean, jnp.where(count > 0, deviation, self.deviation))


def _pooled(
    counts: Float[Array, " groups"],
    means: Float[Array, "groups size"],
    deviations: Float[Array, "*groups_by_size"],
) -> tuple[Array, Array, Array]:
    """The count, mean and deviation of several groups together.

    Sums are of distances from one of the groups, so that a constant stays exact and nothing
    cancels far from zero. Their unit is the largest, so that no square overflows or vanishes.
    """
    count, held = counts.sum(), counts[:, None] > 0
    shares = counts[:, None] / jnp.maximum(count, 1)
    origin = jnp.where(count > 0, means[counts.argmax()], 0) * _HEADROOM
    offsets = jnp.where(held, means * _HEADROOM - origin, 0)
    spreads = jnp.where(held, deviations * _HEADROOM, 0)
    unit = jnp.maximum(jnp.abs(offsets), spreads).max(0, initial=_LEAST * _HEADROOM)
    offsets, spreads = offsets / unit, spreads / unit
    shift = jnp.sum(shares * offsets, 0)
    variance = jnp.sum(shares * (jnp.square(offsets - shift) + jnp.square(spreads)), 0)
    mean, deviation = jnp.stack([origin + shift * unit, jnp.sqrt(variance) * unit]) / _HEADROOM
    return count, jnp.clip(mean, -LARGEST, LARGEST), jnp.minimum(deviation, LARGEST)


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
                values = jnp.clip(moments.standardised(values), -CLIP, CLIP)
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
