"""The layers of `nets`, and the normaliser, in ONNX's operators."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto

from sparring.agents.normaliser import CLIP, Normaliser
from sparring.core.spaces import ObservationField
from sparring.export.graph import Value, joined
from sparring.nets.layers import Convolution, Dense
from sparring.nets.memory import GRU, LSTM, S5
from sparring.nets.trunk import Trunk

_ACTIVATIONS = {"relu": "Relu", "tanh": "Tanh"}
_TO_CHANNELS_FIRST, _TO_CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)


def one_hot(labels: Value, count: int, values: Any) -> Value:
    """For `count` whole numbers a row, whether each equals each of `values`."""
    matches = labels.shaped(count, 1).op("Equal", np.array(values, np.int64))
    return matches.op("Cast", to=TensorProto.FLOAT).shaped(count * len(values))


def normalised(normaliser: Normaliser, field: ObservationField, values: Value) -> Value:
    if field.channels_first:
        values = values.op("Transpose", perm=_TO_CHANNELS_LAST)
    if field.categories:
        labels = range(field.start, field.start + field.categories)
        return one_hot(values.op("Cast", to=TensorProto.INT64), math.prod(field.shape), labels)
    if moments := normaliser.moments.get(field.name):
        values = values.shaped(field.width // len(moments.mean), len(moments.mean))
        values = moments.standardised(values).op("Clip", -CLIP, CLIP)
    return values.shaped(field.width)


def dense(layer: Dense, rows: Value) -> Value:
    return rows.op("Gemm", layer.weight, layer.bias)


def features(trunk: Trunk, inputs: dict[str, Value]) -> Value:
    activation = _ACTIVATIONS[trunk.activation]
    direct = (name for name in inputs if trunk.keep_grid or name not in trunk.convolutions)
    parts = [inputs[name] for name in sorted(direct)]
    for name, stack in sorted(trunk.convolutions.items()):
        grid = inputs[name].shaped(*stack[0].grid).op("Transpose", perm=_TO_CHANNELS_FIRST)
        for convolution in stack:
            grid = _convolved(convolution, grid).op(activation)
        grid = grid.op("Transpose", perm=_TO_CHANNELS_LAST)
        parts.append(grid.shaped(math.prod(stack[-1].output_grid)))
    rows = joined(parts)
    for layer in trunk.layers:
        rows = dense(layer, rows).op(activation)
    return rows


def _convolved(layer: Convolution, grid: Value) -> Value:
    filters = np.reshape(layer.filters.weight, (*layer.window, layer.grid[2], -1))
    return grid.op(
        "Conv",
        filters.transpose(3, 2, 0, 1),
        layer.filters.bias,
        kernel_shape=layer.window,
        strides=(layer.stride, layer.stride),
    )


def _gru(cell: GRU, state: Value, rows: Value) -> tuple[Value, Value]:
    thirds = [cell.size] * 3
    keep, reset, new = dense(cell.from_input, rows).split(*thirds)
    own_keep, own_reset, own_new = dense(cell.from_state, state).split(*thirds)
    keep = (keep + own_keep).op("Sigmoid")
    new = (new + (reset + own_reset).op("Sigmoid") * own_new).op("Tanh")
    state = keep * state + (1.0 - keep) * new
    return state, state


def _lstm(cell: LSTM, state: Value, rows: Value) -> tuple[Value, Value]:
    width = cell.size // 2
    output, held = state.split(width, width)
    keep, write, new, show = dense(cell.gates, joined([rows, output])).split(*[width] * 4)
    held = keep.op("Sigmoid") * held + write.op("Sigmoid") * new.op("Tanh")
    output = show.op("Sigmoid") * held.op("Tanh")
    return joined([output, held]), output


def _s5(cell: S5, state: Value, rows: Value) -> tuple[Value, Value]:
    def times(factor: np.ndarray, values: Value) -> Value:
        real, imaginary = values.split(len(factor), len(factor))
        a, b = factor.real, factor.imag
        return joined([real * a - imaginary * b, imaginary * a + real * b])

    carry, gain = map(np.asarray, cell.factors())
    state = times(carry, state) + times(gain, dense(cell.write, rows))
    return state, dense(cell.read, state).op("Tanh")


# Each takes the cell, the state and the features, and gives the new state and what is recalled.
CELLS: dict[type, Callable[..., tuple[Value, Value]]] = {GRU: _gru, LSTM: _lstm, S5: _s5}
