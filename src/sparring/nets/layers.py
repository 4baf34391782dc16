"""Dense and convolutional layers. They take whole batches, so each is one matrix product."""

import itertools
import math
from collections.abc import Callable, Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.lax import optimization_barrier
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.nets.symmetry import Block, Symmetry, Ties, tied

Inputs = dict[str, Float[Array, "rows _width"]]
Board = Float[Array, "rows height width channels"]

# Each with the initialisation gain of the layer before it.
ACTIVATIONS: dict[str, tuple[Callable[[Array], Array], float]] = {
    "relu": (jax.nn.relu, math.sqrt(2)),
    "tanh": (jnp.tanh, 1.0),
}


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
    ties: Ties | None = eqx.field(static=True)

    def __init__(
        self,
        inputs: int,
        outputs: int,
        key: PRNGKeyArray,
        gain: float = 1.0,
        ties: Ties | None = None,
    ) -> None:
        weight = jax.random.normal(key, (inputs, outputs)) * gain / math.sqrt(inputs)
        self.weight = ties.initial(weight) if ties else weight
        self.bias, self.ties = jnp.zeros(outputs), ties

    @staticmethod
    def between(
        inputs: Sequence[Block],
        outputs: Sequence[Block],
        symmetries: tuple[Symmetry, ...],
        key: PRNGKeyArray,
        gain: float = 1.0,
    ) -> "Dense":
        """A layer whose weights are shared over the `symmetries`, if there are any."""
        rows, columns = (sum(block.size for block in side) for side in (inputs, outputs))
        ties = Ties(symmetries, tuple(inputs), tuple(outputs)) if symmetries else None
        return Dense(rows, columns, key, gain, ties)

    @property
    def parameters(self) -> tuple[Array, Array]:
        return tied(self.weight, self.ties), tied(self.bias, self.ties)

    def __call__(self, *parts: Float[Array, "rows _inputs"]) -> Float[Array, "rows outputs"]:
        """Several parts act as their concatenation, without the copy."""
        ends = list(itertools.accumulate(part.shape[-1] for part in parts))
        weight, bias = self.parameters
        return sum(map(_product, parts, jnp.split(weight, ends[:-1])), bias)


class Convolution(eqx.Module):
    """An unpadded convolution over flattened grids, as one product with their patches."""

    filters: Dense
    grid: tuple[int, ...] = eqx.field(static=True)
    window: tuple[int, int] = eqx.field(static=True)
    stride: int = eqx.field(static=True)

    def __init__(
        self,
        grid: Block,
        channels: int,
        kernel: int,
        stride: int,
        key: PRNGKeyArray,
        symmetries: tuple[Symmetry, ...] = (),
    ) -> None:
        self.grid, self.stride = grid[:3], stride
        self.window = (min(kernel, grid.rows), min(kernel, grid.columns))
        patch = grid._replace(rows=self.window[0], columns=self.window[1])
        self.filters = Dense.between(
            [patch], [Block.hidden(channels)], symmetries, key, math.sqrt(2)
        )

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


class PaddedConvolution(eqx.Module):
    """A 3x3 convolution that keeps the board's size.

    One product applies each row of the kernel to strips of three cells, and its three results are
    shifted and added. That moves a third of the numbers that 3x3 patches would.
    """

    filters: Dense

    def __init__(
        self,
        inputs: Block,
        outputs: Block,
        symmetries: tuple[Symmetry, ...],
        key: PRNGKeyArray,
        gain: float,
    ) -> None:
        patch = inputs._replace(rows=3, columns=3)
        self.filters = Dense.between([patch], [outputs], symmetries, key, gain)

    def __call__(self, board: Board) -> Board:
        weight, bias = self.filters.parameters
        strips = jnp.concatenate([_shifted(board, 2, offset) for offset in range(3)], -1)
        by_row = _product(jax.lax.collapse(strips, 0, 3), jnp.hstack(jnp.split(weight, 3)))
        rows = jnp.split(by_row.reshape(*board.shape[:3], -1), 3, -1)
        return sum((_shifted(row, 1, offset) for offset, row in enumerate(rows)), bias)


def _shifted(board: Board, axis: int, offset: int) -> Board:
    """Each cell's neighbour before it (offset 0), itself (1) or after it (2); 0 off the board."""
    padded = jnp.pad(board, [(int(each == axis),) * 2 for each in range(board.ndim)])
    return jax.lax.slice_in_dim(padded, offset, offset + board.shape[axis], axis=axis)


def _windows(array: Array, size: int, step: int) -> Array:
    """Sliding windows over the last axis, stacked on a new second axis."""
    starts = range(0, array.shape[-1] - size + 1, step)
    return jnp.stack([array[..., start : start + size] for start in starts], 1)
