"""Dense and convolutional layers. They take whole batches, so each is one matrix product."""

import itertools
import math
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.lax import optimization_barrier
from jaxtyping import Array, Float, PRNGKeyArray


@jax.custom_vjp
def _product(rows: Array, weight: Array) -> Array:
    return rows @ weight


def _product_gradients(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    rows, weight = saved
    return gradient @ weight.T, _outer_sum(rows, gradient)


def _outer_sum(left: Array, right: Array) -> Array:
    """leftᵀ right, by copying the narrower one. The barriers keep XLA from a slower product."""
    if left.shape[1] > right.shape[1]:
        return optimization_barrier(_outer_sum(right, left)).T
    return optimization_barrier(left.T) @ right


_product.defvjp(lambda rows, weight: (rows @ weight, (rows, weight)), _product_gradients)


class Dense(eqx.Module):
    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    def __init__(self, inputs: int, outputs: int, key: PRNGKeyArray, gain: float = 1.0) -> None:
        self.weight = jax.random.normal(key, (inputs, outputs)) * gain / math.sqrt(inputs)
        self.bias = jnp.zeros(outputs)

    def __call__(self, *parts: Float[Array, "rows _inputs"]) -> Float[Array, "rows outputs"]:
        """Several parts act as their concatenation, without the copy."""
        ends = list(itertools.accumulate(part.shape[-1] for part in parts))
        return sum(map(_product, parts, jnp.split(self.weight, ends[:-1])), self.bias)


class Convolution(eqx.Module):
    """An unpadded convolution over flattened grids, as one product with their patches."""

    filters: Dense
    grid: tuple[int, ...] = eqx.field(static=True)
    window: tuple[int, int] = eqx.field(static=True)
    stride: int = eqx.field(static=True)

    def __init__(
        self, grid: tuple[int, ...], channels: int, kernel: int, stride: int, key: PRNGKeyArray
    ) -> None:
        self.grid, self.stride = grid, stride
        self.window = (min(kernel, grid[0]), min(kernel, grid[1]))
        self.filters = Dense(math.prod(self.window) * grid[2], channels, key, math.sqrt(2))

    @property
    def output_grid(self) -> tuple[int, ...]:
        rows, columns = ((self.grid[i] - self.window[i]) // self.stride + 1 for i in (0, 1))
        return rows, columns, self.filters.bias.shape[-1]

    def __call__(
        self, rows: Float[Array, "rows cells"], activate: Callable[[Array], Array]
    ) -> Float[Array, "rows outputs"]:
        outputs = activate(self.filters(self._patches(rows)))
        # Fused with the reshape, the activation would pay a division for each number.
        return optimization_barrier(outputs).reshape(rows.shape[0], -1)

    def _patches(self, rows: Float[Array, "rows cells"]) -> Float[Array, "patches window"]:
        """Cut into strips, and those into patches. Such slices are far faster than a gather."""
        (height, width), channels = self.window, self.grid[2]
        lines = rows.reshape(rows.shape[0], self.grid[0], -1)
        strips = optimization_barrier(_windows(lines, width * channels, self.stride * channels))
        line = width * channels
        patches = _windows(jax.lax.collapse(strips, 2), height * line, self.stride * line)
        return patches.reshape(-1, height * line)


def _windows(array: Array, size: int, step: int) -> Array:
    """Sliding windows over the last axis, stacked on a new second axis."""
    starts = range(0, array.shape[-1] - size + 1, step)
    return jnp.stack([array[..., start : start + size] for start in starts], 1)
