"""A `Program` as an ONNX model. Only this module imports `onnx`, which is an extra."""

import importlib.metadata
import itertools
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from sparring.export.layouts import Layout, Port
from sparring.export.program import Node
from sparring.export.tracing import trace
from sparring.store.formats import VERSIONS

_OPSET, _IR_VERSION = 15, 8  # old enough for the runtimes in game engines
_COMPARISONS = {"eq": "Equal", "gt": "Greater"}
_DRAWS = {"normal": "RandomNormalLike", "uniform": "RandomUniformLike"}


def onnx_bytes(layout: Layout, metadata: Mapping[str, Any]) -> bytes:
    shapes = {name: port.row for name, port in layout.inputs.items()}
    program = trace(layout.function, shapes | {name: [n] for name, n in layout.draws.items()})
    graph, read = _Graph(), {each for step in program.steps for each in step.operands}
    for name, port in layout.inputs.items():
        graph.add_input(name, port, program.inputs[name])
    for name in layout.draws:
        if program.inputs[name] in read:
            graph.add_draw(_DRAWS[name], program.inputs[name])
    for step in program.steps:
        graph.add_step(step)
    for name, port in layout.outputs.items():
        graph.add_output(name, port, program.outputs[name])
    for name, values in layout.constants.items():
        graph.add_constant_output(name, np.array(values, np.float32))

    model = helper.make_model(
        graph.proto,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="sparring",
        producer_version=importlib.metadata.version("sparring"),
    )
    description = {
        "format_version": VERSIONS["onnx"],
        **metadata,
        "inputs": {name: _described(port) for name, port in layout.inputs.items()},
        "outputs": {name: _described(port) for name, port in layout.outputs.items()},
    }
    helper.set_model_props(model, {key: json.dumps(value) for key, value in description.items()})
    return model.SerializeToString()


def _described(port: Port) -> dict[str, Any]:
    shape = ["batch", *port.row]
    return {"dtype": port.dtype, "shape": shape, "meaning": port.meaning, **port.details}


class _Graph:
    """Holds each node that is not a constant as floats, shaped (batch, size)."""

    def __init__(self) -> None:
        self.proto = onnx.GraphProto(name="policy")
        self._names: dict[Node, str] = {}
        self._constants: dict[Any, str] = {}
        self._unused = (f"_{number}" for number in itertools.count())

    def add_input(self, name: str, port: Port, node: Node) -> None:
        self.proto.input.append(_value_info(name, port))
        floats = name if port.dtype == "float32" else self._cast(name, TensorProto.FLOAT)
        self._names[node] = self._shaped(floats, node.size)

    def add_draw(self, kind: str, node: Node) -> None:
        first_input = next(iter(self._names.values()))
        like = self._op("Gather", first_input, np.zeros(node.size, np.int64), axis=1)
        self._names[node] = self._op(kind, like)

    def add_output(self, name: str, port: Port, node: Node) -> None:
        self.proto.output.append(info := _value_info(name, port))
        shaped = self._shaped(self._names[node], *port.row)
        if port.dtype != "float32":
            shaped = self._cast(shaped, info.type.tensor_type.elem_type)
        self.proto.node.append(helper.make_node("Identity", [shaped], [name]))

    def add_constant_output(self, name: str, values: np.ndarray) -> None:
        self.proto.output.append(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, values.shape)
        )
        self.proto.node.append(helper.make_node("Identity", [self._constant(values)], [name]))

    def add_step(self, step: Node) -> None:
        primitive = self._structured if step.dims else self._elementwise
        self._names[step] = primitive(step)

    def _structured(self, step: Node) -> str:
        source, table = self._names[step.operands[0]], step.operands[-1].values
        if step.op == "take":
            blocks = step.operands[0].size // step.dims[1]
            source = self._shaped(source, blocks, step.dims[1])
            if (table < 0).any():
                source = self._op("Pad", source, np.array([0, 0, 0, 0, 1, 0]))
            result = self._op("Gather", source, np.where(table < 0, blocks, table), axis=1)
        elif step.op == "dense":
            if step.dims[0] == 1:
                return self._op("MatMul", source, table.reshape(step.dims[1:]))
            rows = self._shaped(source, *step.dims[:2])
            result = self._op("MatMul", rows, table.reshape(step.dims[1:]))
        elif step.op == "sum":
            result = self._op("ReduceSum", self._shaped(source, *step.dims), np.array([2]))
        else:
            result = self._op("ReduceMax", self._shaped(source, *step.dims), axes=[2])
        return self._shaped(result, step.size)

    def _elementwise(self, step: Node) -> str:
        """A short operand repeats by broadcasting: there is an axis for each size of operand."""
        sizes = sorted({each.size for each in step.operands} - {1}, reverse=True)
        axes = list(itertools.pairwise([*sizes, 1])) or [(1, 1)]
        operands = []
        for each in step.operands:
            row = [size // inner if size <= each.size else 1 for size, inner in axes]
            if each.op == "constant":
                operands.append(self._constant(each.values.reshape(row)))
            else:
                operands.append(
                    self._shaped(self._names[each], *row) if row[1:] else self._names[each]
                )
        if step.op == "copy":
            return operands[0]
        if step.op == "trunc":
            return self._cast(self._cast(operands[0], TensorProto.INT64), TensorProto.FLOAT)
        if step.op == "where":
            operands[0] = self._cast(operands[0], TensorProto.BOOL)
        result = self._op(_COMPARISONS.get(step.op, step.op.capitalize()), *operands)
        if step.op in _COMPARISONS:
            result = self._cast(result, TensorProto.FLOAT)
        return self._shaped(result, step.size) if axes[1:] else result

    def _shaped(self, name: str, *row: int) -> str:
        return self._op("Reshape", name, np.array([0, *row]))  # 0 keeps the batch axis

    def _cast(self, name: str, kind: int) -> str:
        return self._op("Cast", name, to=kind)

    def _op(self, kind: str, *operands: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = next(self._unused)
        self.proto.node.append(helper.make_node(kind, names, [result], result, **attributes))
        return result

    def _constant(self, values: np.ndarray) -> str:
        """Not listed as an input too: some runtimes refuse to feed those, and others ignore it."""
        values = values.astype(np.int64) if values.dtype.kind == "i" else values
        if (key := (values.dtype, values.shape, values.tobytes())) not in self._constants:
            self._constants[key] = name = next(self._unused)
            self.proto.initializer.append(numpy_helper.from_array(values, name))
        return self._constants[key]


def _value_info(name: str, port: Port) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(port.dtype))
    return helper.make_tensor_value_info(name, kind, ["batch", *port.row], port.meaning)
