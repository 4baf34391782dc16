"""The layers from a normalised observation to features, for the actor and every critic."""

import itertools
import math
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.core.spaces import ObservationField
from sparring.nets.config import NetworkConfig
from sparring.nets.layers import Convolution, Dense
from sparring.nets.memory import CELLS, Cell
from sparring.nets.own import OwnTrunk

Inputs = dict[str, Float[Array, "rows _width"]]

# Each with the initialisation gain of the layer before it.
_ACTIVATIONS: dict[str, tuple[Callable[[Array], Array], float]] = {
    "relu": (jax.nn.relu, math.sqrt(2)),
    "tanh": (jnp.tanh, 1.0),
}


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
        width = sum(field.width for field in fields)
        self.activation, self.keep_grid = config.activation, config.keep_grid
        self.convolutions = {}
        for field in fields:
            if config.kind == "cnn" and field.is_grid:
                grid, stack = field.grid, []
                for size in config.channels:
                    stack.append(Convolution(grid, size, config.kernel, config.stride, next(keys)))
                    grid = stack[-1].output_grid
                self.convolutions[field.name] = stack
                width += math.prod(grid) - (0 if config.keep_grid else field.width)
        _, gain = _ACTIVATIONS[config.activation]
        sizes = itertools.pairwise((width, *config.hidden))
        self.layers = [Dense(inputs, outputs, next(keys), gain) for inputs, outputs in sizes]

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
        activate, _ = _ACTIVATIONS[self.activation]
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


AnyTrunk = Trunk | OwnTrunk


def build_trunk(
    fields: tuple[ObservationField, ...],
    config: NetworkConfig,
    key: PRNGKeyArray,
    memory_key: PRNGKeyArray | None = None,
) -> tuple[AnyTrunk, Cell | None]:
    """A network's trunk and recurrent cell. Without `memory_key`, it is feed-forward."""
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
