"""Builds an ONNX graph from ordinary arithmetic on `Value`s."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

_OPSET, _IR_VERSION = 15, 8  # old enough for the runtimes in game engines


@dataclasses.dataclass(frozen=True)
class Value:
    """An array in a graph, with a batch axis first. Other operands become constants."""

    graph: "Graph"
    name: str

    def op(self, kind: str, *operands: Any, **attributes: Any) -> "Value":
        return self.graph.op(kind, self, *operands, **attributes)

    def __add__(self, other: Any) -> "Value":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.op("Sub", other)

    def __rsub__(self, other: Any) -> "Value":
        return self.graph.op("Sub", other, self)

    def __mul__(self, other: Any) -> "Value":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.op("Div", other)

    def clipped(self, low: Any, high: Any) -> "Value":
        """Unlike ONNX's Clip, with a limit for each column."""
        return self.op("Max", low).op("Min", high)

    def shaped(self, *row: int) -> "Value":
        return self.op("Reshape", np.array([0, *row], np.int64))  # 0 keeps the batch axis

    def columns(self, start: int, stop: int) -> "Value":
        return self.op("Slice", *np.array([[start], [stop], [1]], np.int64))

    def split(self, *widths: int) -> list["Value"]:
        edges = itertools.pairwise(itertools.accumulate(widths, initial=0))
        return list(itertools.starmap(self.columns, edges))


def joined(parts: Sequence[Value]) -> Value:
    return parts[0].op("Concat", *parts[1:], axis=1) if len(parts) > 1 else parts[0]


class Graph:
    def __init__(self) -> None:
        self._proto = onnx.GraphProto(name="policy")
        self._names = (f"_{number}" for number in itertools.count())
        self.ports: dict[str, dict[str, Any]] = {"inputs": {}, "outputs": {}}

    def input(
        self, name: str, dtype: str, row: Sequence[int], meaning: str, **details: Any
    ) -> Value:
        shape = ["batch", *row]
        self._proto.input.append(self._port("inputs", name, dtype, shape, meaning, details))
        return Value(self, name)

    def output(
        self, name: str, value: Value, row: Sequence[int], meaning: str, **details: Any
    ) -> None:
        self._proto.node.append(helper.make_node("Identity", [value.name], [name]))
        shape = ["batch", *row]
        self._proto.output.append(self._port("outputs", name, "float32", shape, meaning, details))

    def op(self, kind: str, *operands: Any, **attributes: Any) -> Value:
        names = [
            each.name if isinstance(each, Value) else self._constant(each) for each in operands
        ]
        result = next(self._names)
        self._proto.node.append(helper.make_node(kind, names, [result], result, **attributes))
        return Value(self, result)

    def model(self, **fields: Any) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(
            self._proto, opset_imports=opsets, ir_version=_IR_VERSION, **fields
        )

    def _constant(self, values: Any) -> str:
        """Not listed as an input too: some runtimes refuse to feed those, and others ignore it."""
        array = np.asarray(values)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        name = next(self._names)
        self._proto.initializer.append(numpy_helper.from_array(array, name))
        return name

    def _port(
        self, side: str, name: str, dtype: str, shape: list, meaning: str, details: dict
    ) -> onnx.ValueInfoProto:
        self.ports[side][name] = {"dtype": dtype, "shape": shape, "meaning": meaning, **details}
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, kind, shape, meaning)
