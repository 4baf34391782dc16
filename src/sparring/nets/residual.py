"""A residual network over a board, with outputs on each cell for the actions that belong to it."""

import itertools
import math
from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.core.errors import UsageError
from sparring.core.spaces import ObservationField, largest_grid
from sparring.nets.config import NetworkConfig
from sparring.nets.layers import ACTIVATIONS, Board, Dense, Inputs, PaddedConvolution
from sparring.nets.symmetry import Block, Ties, tied


class ResidualLayer(eqx.Module):
    """A convolution, and a bias from the board's mean, so that each cell hears of the rest."""

    convolution: PaddedConvolution
    from_mean: Dense

    def __init__(self, config: NetworkConfig, key: PRNGKeyArray) -> None:
        keys, units = jax.random.split(key), Block.hidden(config.channels[0])
        self.convolution = PaddedConvolution(units, units, config.symmetries, keys[0], gain=0.7)
        self.from_mean = Dense.between([units], [units], config.symmetries, keys[1], gain=0.5)

    def __call__(self, board: Board) -> Board:
        return board + self.convolution(board) + self.from_mean(_mean(board))[:, None, None]


class ResidualTrunk(eqx.Module):
    """Gives `width` features. An actor's trunk puts each cell's outputs after them."""

    stem: PaddedConvolution
    from_others: Dense | None  # the other inputs reach every cell
    place: Float[Array, " cells_and_channels"]  # a bias for each cell
    residuals: list[ResidualLayer]
    layers: list[Dense]
    to_actions: Dense | None
    field: ObservationField = eqx.field(static=True)
    config: NetworkConfig = eqx.field(static=True)

    def __init__(
        self,
        fields: tuple[ObservationField, ...],
        config: NetworkConfig,
        key: PRNGKeyArray,
        cell_actions: int = 0,
    ) -> None:
        if (field := largest_grid(fields)) is None:
            raise UsageError(
                "network.kind=resnet needs a board: an observation with rows, columns and "
                "channels. Use network.kind=mlp."
            )
        self.field, self.config = field, config
        keys = (jax.random.fold_in(key, index) for index in itertools.count())
        symmetries, (_, gain) = config.symmetries, ACTIVATIONS[config.activation]
        units = Block.hidden(config.channels[0])
        others = [Block.of(each) for each in sorted(fields, key=lambda f: f.name) if each != field]

        planes = Block(1, 1, field.grid[2] + 1)
        self.stem = PaddedConvolution(planes, units, symmetries, next(keys), gain)
        self.from_others = (
            Dense.between(others, [units], symmetries, next(keys)) if others else None
        )
        self.place = jnp.zeros(self._board.size)
        self.residuals = [ResidualLayer(config, next(keys)) for _ in config.channels[1:]]

        blocks = (self._board if config.keep_grid else units, *map(Block.hidden, config.hidden))
        self.layers = [
            Dense.between([inputs], [outputs], symmetries, next(keys), gain=1.0)
            for inputs, outputs in itertools.pairwise(blocks)
        ]
        self.to_actions = None
        if cell_actions:
            actions = Block(1, 1, cell_actions)
            self.to_actions = Dense.between([units], [actions], symmetries, next(keys), gain=0.01)

    @property
    def _board(self) -> Block:
        return Block(self.field.grid[0], self.field.grid[1], self.config.channels[0], True)

    @property
    def cell_outputs(self) -> int:
        return math.prod(self.field.grid[:2]) * self.config.cell_actions

    @property
    def width(self) -> int:
        return self.config.hidden[-1]

    @property
    def units(self) -> int:
        """The number of activations for one row, for estimating memory."""
        return 8 * self._board.size * len(self.config.channels) + self.width + self.cell_outputs

    def __call__(self, inputs: Inputs) -> Float[Array, "rows features"]:
        activate, _ = ACTIVATIONS[self.config.activation]
        board = inputs[self.field.name].reshape(-1, *self.field.grid)
        # A plane of ones tells the board from the padding around it.
        board = self.stem(jnp.concatenate([board, jnp.ones_like(board[..., :1])], -1))
        if self.from_others:
            others = (inputs[name] for name in sorted(inputs) if name != self.field.name)
            board += self.from_others(*others)[:, None, None]
        ties = Ties(self.config.symmetries, (), (self._board,)) if self.config.symmetries else None
        board = activate(board + tied(self.place, ties).reshape(board.shape[1:]))
        for residual in self.residuals:
            board = activate(residual(board))

        features = board.reshape(len(board), -1) if self.config.keep_grid else _mean(board)
        for layer in self.layers:
            features = activate(layer(features))
        if self.to_actions is None:
            return features
        by_cell = self.to_actions(board.reshape(-1, board.shape[-1]))
        return jnp.concatenate([features, by_cell.reshape(len(board), -1)], -1)


class CellHead(Dense):
    """A linear head that adds each cell's outputs to the logits of that cell's actions.

    The last row of `weight` multiplies them, so scaling `weight` and `bias` scales every logit.
    Without `keep_grid` they are the whole of those logits: on a large board, weights that belong
    to one cell learn mostly noise.
    """

    fixed: int = eqx.field(static=True)  # leading columns that stay at 0

    def __init__(self, trunk: ResidualTrunk, outputs: Sequence[Block], key: PRNGKeyArray) -> None:
        inputs, config = [Block.hidden(trunk.width), Block(1, 1, 1)], trunk.config
        dense = Dense.between(inputs, outputs, config.symmetries, key, gain=0.01)
        if trunk.cell_outputs > len(dense.bias):
            raise UsageError(
                f"network.cell_actions={config.cell_actions} makes {trunk.cell_outputs} actions on "
                f"this board, but the game has {len(dense.bias)}. Lower it."
            )
        self.fixed = 0 if config.keep_grid else trunk.cell_outputs
        self.weight = dense.weight.at[:, : self.fixed].set(0).at[-1].set(1)
        self.bias, self.ties = dense.bias, dense.ties

    def __call__(self, *parts: Float[Array, "rows features"]) -> Float[Array, "rows outputs"]:
        weight, bias = self.parameters
        units, by_cell = jnp.split(parts[0], [len(weight) - 1], -1)
        by_cell = jnp.pad(by_cell, [(0, 0), (0, len(bias) - by_cell.shape[1])])
        dense = units @ weight[:-1, self.fixed :] + bias[self.fixed :]
        gain = jax.lax.stop_gradient(weight[-1])
        return by_cell * gain + jnp.pad(dense, [(0, 0), (self.fixed, 0)])


def _mean(board: Board) -> Float[Array, "rows channels"]:
    return board.mean((1, 2))
