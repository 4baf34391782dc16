"""Running means and standard deviations, and the network inputs made with them."""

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
Summary = Float[Array, "devices 3 size"]  # each device's count, mean and deviation of each column


class Moments(eqx.Module):
    """Accurate for any float32. Stores the deviation, as a variance can overflow or underflow."""

    count: Float[Array, ""]
    mean: Float[Array, " size"]
    deviation: Float[Array, " size"]

    @classmethod
    def empty(cls, size: int, deviation: float = 1.0) -> "Moments":
        """`deviation` is used until the first row is included."""
        return cls(jnp.zeros(()), jnp.zeros(size), jnp.full(size, deviation, float))

    @property
    def scale(self) -> Float[Array, " size"]:
        """The deviation, but never 0."""
        return jnp.where(self.deviation < _LEAST, _SCALE_OF_A_CONSTANT, self.deviation)

    def standardised(self, values: Array) -> Array:
        return (values * _HEADROOM - self.mean * _HEADROOM) / (self.scale * _HEADROOM)

    def including(
        self, rows: Float[Array, "rows size"], used: Bool[Array, " rows"], axes: Axes = ()
    ) -> "Moments":
        return self.merged(summarise(rows, used, axes))

    def merged(self, summary: Summary) -> "Moments":
        own = jnp.stack(jnp.broadcast_arrays(self.count, self.mean, self.deviation))
        counts, means, deviations = jnp.unstack(jnp.concatenate([own[None], summary]), axis=1)
        count, mean, deviation = _pooled(counts.max(1, initial=0), means, deviations)
        return Moments(count, mean, jnp.where(count > 0, deviation, self.deviation))


def summarise(rows: Float[Array, "rows size"], used: Bool[Array, " rows"], axes: Axes) -> Summary:
    """One array, so that any number of columns take one collective."""
    own = jnp.stack(jnp.broadcast_arrays(*_pooled(used.astype(float), rows)))
    return jax.lax.all_gather(own, axes) if axes else own[None]


def _pooled(
    counts: Float[Array, " groups"],
    means: Float[Array, "groups size"],
    deviations: Float[Array, "groups size"] | None = None,
) -> tuple[Array, Array, Array]:
    """The count, mean and deviation of several groups together.

    Sums are of distances from one of the groups, so that a constant stays exact and nothing
    cancels far from zero. Squares are in units of the mean distance, so that none overflows.
    """
    count, held = counts.sum(), counts[:, None] > 0

    def average(values: Float[Array, "size groups"]) -> Float[Array, "size 1"]:
        """As a product, which on a CPU is several times faster than a sum."""
        return jnp.matmul(values, counts / jnp.maximum(count, 1), precision="highest")[:, None]

    origin = jnp.where(count > 0, means[counts.argmax()], 0) * _HEADROOM
    offsets = jax.lax.optimization_barrier(jnp.where(held, means * _HEADROOM - origin, 0).T)
    spreads = 0 if deviations is None else jnp.where(held, deviations * _HEADROOM, 0).T
    shift = average(offsets)
    unit = jnp.maximum(average(jnp.abs(offsets) + spreads), _LEAST * _HEADROOM)
    squares = jnp.square((offsets - shift) * (1 / unit))
    if deviations is not None:
        squares += jnp.square(spreads / unit)
    mean = (origin + shift[:, 0]) / _HEADROOM
    deviation = (jnp.sqrt(average(squares)) * unit)[:, 0] / _HEADROOM
    return count, jnp.clip(mean, -LARGEST, LARGEST), jnp.minimum(deviation, LARGEST)


class Normaliser(eqx.Module):
    """Standardises numbers (grids per channel), one-hot encodes labels, and passes booleans."""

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
