"""Weight sharing over a board's symmetries, as in group convolutions (Cohen and Welling 2016).

A layer starts symmetric and its gradient is averaged over the group, so it stays symmetric. Its
weights are stored whole, and it runs and exports like any other layer.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int

from sparring.core.spaces import ObservationField, Role, largest_grid

Symmetry = Literal[
    "left_right", "up_down", "half_turn", "diagonal", "antidiagonal", "left_turn", "right_turn"
]
Orders = Int[np.ndarray, "group size"]  # each symmetry turns a vector x into x[order]

TRANSFORMS: dict[Symmetry, Callable[[np.ndarray], np.ndarray]] = {
    "left_right": np.fliplr,
    "up_down": np.flipud,
    "half_turn": lambda board: np.rot90(board, 2),
    "diagonal": lambda board: board.swapaxes(0, 1),
    "antidiagonal": lambda board: np.rot90(board, 2).swapaxes(0, 1),
    "left_turn": np.rot90,
    "right_turn": lambda board: np.rot90(board, -1),
}


class Block(NamedTuple):
    """Part of a layer's inputs or outputs: a grid of cells, or one cell for a plain vector."""

    rows: int
    columns: int
    channels: int
    is_hidden: bool = False  # hidden units come in sets, with one for each symmetry

    @classmethod
    def of(cls, field: ObservationField) -> "Block":
        rows, columns, channels = field.grid if field.is_grid else (1, 1, field.width)
        return cls(rows, columns, channels)

    @classmethod
    def hidden(cls, units: int) -> "Block":
        return cls(1, 1, units, is_hidden=True)

    @property
    def size(self) -> int:
        return self.rows * self.columns * self.channels


def action_blocks(role: Role) -> tuple[Block, ...]:
    """A guess from their number: one for each column, or each cell's in turn and then others."""
    field, choices = largest_grid(role.observation), role.action.choices
    rows, columns, _ = field.grid if field else (1, 1, 0)
    if choices == columns:
        return (Block(1, columns, 1),)
    each, others = divmod(choices, rows * columns)
    return Block(rows, columns, each), Block(1, 1, others)


class Ties(NamedTuple):
    """Which weights of a layer are equal."""

    symmetries: tuple[Symmetry, ...]
    inputs: tuple[Block, ...]
    outputs: tuple[Block, ...]

    def averaged(self, array: Array) -> Array:
        """A weight matrix or a bias, averaged over the group, one generator at a time."""
        group = _group(self.symmetries)
        for at in (1 + group.index(name) for name in _generators(group)):
            turned = array[orders(group, self.inputs)[at]] if array.ndim == 2 else array
            turned = turned[..., orders(group, self.outputs)[at]]
            # Fused, the passes would read each weight once for every element of the group.
            array = jax.lax.optimization_barrier((array + turned) / 2)
        return array

    def initial(self, weight: Array) -> Array:
        """Symmetric, and about as large as `weight`."""
        return self.averaged(weight) * math.sqrt(len(_group(self.symmetries)) + 1)


def tied(array: Array, ties: Ties | None) -> Array:
    """`array` itself, with a symmetric gradient."""
    return array if ties is None else _tied(array, ties)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
def _tied(array: Array, ties: Ties) -> Array:
    return array


_tied.defvjp(lambda array, _: (array, None), lambda ties, _, gradient: (ties.averaged(gradient),))


def orders(symmetries: tuple[Symmetry, ...], blocks: Sequence[Block]) -> Orders:
    """How each element of the group, starting with the identity, reorders these blocks."""
    group, parts, start = _group(symmetries), [], 0
    for block in blocks:
        cells = _cell_orders(group, block.rows, block.columns)
        channels = _channel_orders(group, block)
        order = cells[:, :, None] * block.channels + channels[:, None, :]
        parts.append(start + order.reshape(len(order), -1))
        start += block.size
    return np.concatenate(parts, 1)


def order_under(symmetry: Symmetry, blocks: Sequence[Block]) -> Int[np.ndarray, " size"]:
    return orders((symmetry,), blocks)[1 + _group((symmetry,)).index(symmetry)]


@functools.cache
def _group(symmetries: tuple[Symmetry, ...]) -> tuple[Symmetry, ...]:
    """These and all their combinations, without the identity."""
    corners = np.arange(4).reshape(2, 2)
    boards = [corners]
    for board in boards:  # which grows
        turned = (TRANSFORMS[name](board) for name in symmetries)
        boards.extend(new for new in turned if not _is_among(new, boards))
    return tuple(name for name, turn in TRANSFORMS.items() if _is_among(turn(corners), boards))


def _generators(group: tuple[Symmetry, ...]) -> tuple[Symmetry, ...]:
    """In the order of `TRANSFORMS`, each doubles the group of those before it."""
    chosen: tuple[Symmetry, ...] = ()
    for name in group:
        chosen += () if name in _group(chosen) else (name,)
    return chosen


def _is_among(board: np.ndarray, boards: list[Any]) -> bool:
    return any(np.array_equal(board, each) for each in boards)


def _cell_orders(group: Sequence[Symmetry], rows: int, columns: int) -> Orders:
    """The cells stay in place if the group would change their grid's shape."""
    board = np.arange(rows * columns).reshape(rows, columns)
    turned = [board, *(TRANSFORMS[name](board) for name in group)]
    fits = all(each.shape == board.shape for each in turned)
    return np.stack([(each if fits else board).ravel() for each in turned])


def _channel_orders(group: Sequence[Symmetry], block: Block) -> Orders:
    """Each set of hidden units is permuted as the group permutes its own elements."""
    elements = _cell_orders(group, 2, 2)
    products = (elements[:, elements][:, :, None] == elements).all(-1).argmax(-1)
    order = np.tile(np.arange(block.channels), (len(elements), 1))
    for start in range(0, block.channels - len(group), len(elements)) if block.is_hidden else ():
        order[:, start : start + len(elements)] = start + products
    return order
