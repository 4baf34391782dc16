"""Dense and convolutional layers. They take whole batches, so each is one matrix product."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray
from numpy.lib.stride_tricks import sliding_window_view


@jax.custom_vjp
def _product(rows: Array, weight: Array) -> Array:
    return rows @ weight


def _product_gradients(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    rows, weight = saved
    # The barrier keeps XLA from folding the transpose into a slower kind of product.
    return gradient @ weight.T, jax.lax.optimization_barrier(rows.T) @ gradient


_product.defvjp(lambda rows, weight: (rows @ weight, (rows, weight)), _product_gradients)


class Dense(eqx.Module):
    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    def __init__(self, inputs: int, outputs: int, key: PRNGKeyArray, gain: float = 1.0) -> None:
        self.weight = jax.random.normal(key, (inputs, outputs)) * gain / math.sqrt(inputs)
        self.bias = jnp.zeros(outputs)

    def __call__(self, rows: Float[Array, "rows inputs"]) -> Float[Array, "rows outputs"]:
        return _product(rows, self.weight) + self.bias


class Convolution(eqx.Module):
    """An unpadded convolution over flattened grids, as a gather and one product."""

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

    def __call__(self, rows: Float[Array, "rows cells"]) -> Float[Array, "rows outputs"]:
        cells = np.arange(math.prod(self.grid)).reshape(self.grid)
        windows = sliding_window_view(cells, (*self.window, self.grid[2]))
        patches = rows[:, windows[:: self.stride, :: self.stride].ravel()]
        outputs = self.filters(patches.reshape(-1, self.filters.weight.shape[0]))
        return outputs.reshape(len(rows), -1)
