"""The layers from a normalised observation to features, for the actor and every critic."""

import itertools
import math

import equinox as eqx
import jax
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.core.spaces import ObservationField
from sparring.nets.config import NetworkConfig
from sparring.nets.layers import ACTIVATIONS, Convolution, Dense, Inputs
from sparring.nets.memory import CELLS, Cell
from sparring.nets.own import OwnTrunk
from sparring.nets.residual import ResidualTrunk
from sparring.nets.symmetry import Block


class Trunk(eqx.Module):
    """Dense layers over every input, and over the convolutions of those that are grids."""

    convolutions: dict[str, list[Convolution]]
    layers: list[Dense]
    activation: str = eqx.field(static=True)
    keep_grid: bool = eqx.field(static=True)

    def __init__(
        self, fields: tuple[ObservationField, ...], config: NetworkConfig, key: PRNGKeyArray
    ) -> None:
        keys = (jax.random.fold_in(key, index) for index in itertools.count())
        self.activation, self.keep_grid = config.activation, config.keep_grid
        self.convolutions, direct, convolved = {}, {}, {}
        for field in fields:
            direct[field.name] = grid = Block.of(field)
            if config.kind == "cnn" and field.is_grid:
                stack = self.convolutions[field.name] = []
                for size in config.channels:
                    shape = (size, config.kernel, config.stride)
                    stack.append(Convolution(grid, *shape, next(keys), config.symmetries))
                    rows, columns, _ = stack[-1].output_grid
                    convolved[field.name] = grid = Block(rows, columns, size, is_hidden=True)
                if not config.keep_grid:
                    del direct[field.name]
        _, gain = ACTIVATIONS[config.activation]
        parts = [part[name] for part in (direct, convolved) for name in sorted(part)]
        blocks = (parts, *([Block.hidden(size)] for size in config.hidden))
        self.layers = [
            Dense.between(inputs, outputs, config.symmetries, next(keys), gain)
            for inputs, outputs in itertools.pairwise(blocks)
        ]

    @property
    def width(self) -> int:
        return self.layers[-1].bias.shape[-1]

    @property
    def units(self) -> int:
        """The number of activations for one row, for estimating memory."""
        convolutions = itertools.chain(*self.convolutions.values())
        patches = sum(
            math.prod(each.output_grid[:2]) * sum(each.filters.weight.shape)
            for each in convolutions
        )
        return patches + sum(sum(layer.weight.shape) for layer in self.layers)

    def __call__(self, inputs: Inputs) -> Float[Array, "rows features"]:
        activate, _ = ACTIVATIONS[self.activation]
        direct = (name for name in inputs if self.keep_grid or name not in self.convolutions)
        parts = [inputs[name] for name in sorted(direct)]
        for name in sorted(self.convolutions):
            grid = inputs[name]
            for convolution in self.convolutions[name]:
                grid = convolution(grid, activate)
            parts.append(grid)
        for layer in self.layers:
            parts = [activate(layer(*parts))]
        return parts[0]


AnyTrunk = Trunk | ResidualTrunk | OwnTrunk


def build_trunk(
    fields: tuple[ObservationField, ...],
    config: NetworkConfig,
    key: PRNGKeyArray,
    memory_key: PRNGKeyArray | None = None,
    *,
    for_actor: bool = False,
) -> tuple[AnyTrunk, Cell | None]:
    """A network's trunk and recurrent cell. Without `memory_key`, it is feed-forward."""
    trunk: AnyTrunk
    if config.kind == "resnet":
        trunk = ResidualTrunk(fields, config, key, config.cell_actions if for_actor else 0)
    else:
        trunk = OwnTrunk(fields, config, key) if config.is_own else Trunk(fields, config, key)
    if memory_key is None or config.memory == "none":
        return trunk, None
    return trunk, CELLS[config.memory](trunk.width, memory_key)


class FeedForward(eqx.Module):
    """A trunk with a linear head and no memory."""

    trunk: AnyTrunk
    head: Dense

    def __init__(
        self,
        fields: tuple[ObservationField, ...],
        config: NetworkConfig,
        outputs: int,
        trunk_key: PRNGKeyArray,
        head_key: PRNGKeyArray,
        gain: float = 0.1,
    ) -> None:
        self.trunk, _ = build_trunk(fields, config, trunk_key)
        self.head = Dense(self.trunk.width, outputs, head_key, gain)

    def __call__(self, inputs: Inputs) -> Float[Array, "rows outputs"]:
        return self.head(self.trunk(inputs))
