"""Turns a JAX function into a `Program`, so that an export runs the code that training ran."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal

from sparring.export.program import Builder, Program, Traced, contents

Function = Callable[[dict[str, Any]], dict[str, Any]]

_CALLS = (
    "jit",
    "pjit",
    "closed_call",
    "custom_jvp_call",
    "custom_vjp_call",
    "checkpoint",
    "remat2",
)
_UNCHANGED = ("copy", "copy_p", "optimization_barrier", "stop_gradient", "name")
_ELEMENTWISE = ("add", "sub", "mul", "div", "max", "min", "eq", "gt", "exp", "log", "tanh", "sqrt")
_REDUCTIONS = {"reduce_sum": "sum", "reduce_max": "largest"}

# Other elementwise operations, in terms of `Builder.map`.
_COMPOSITES: dict[str, Callable[..., Traced]] = {
    "neg": lambda f, a: f("mul", a, -1),
    "square": lambda f, a: f("mul", a, a),
    "rsqrt": lambda f, a: f("div", 1, f("sqrt", a)),
    "logistic": lambda f, a: f("div", 1, f("add", f("exp", f("mul", a, -1)), 1)),
    "lt": lambda f, a, b: f("gt", b, a),
    "ne": lambda f, a, b: f("sub", 1, f("eq", a, b)),
    "select_n": lambda f, test, no, yes: f("where", test, yes, no),
}

# Operations that only move numbers, each with the positions of the operands that say where to.
_MOVES: dict[str, Sequence[int]] = {
    **dict.fromkeys(("broadcast_in_dim", "concatenate", "pad", "reshape", "rev", "slice"), ()),
    **dict.fromkeys(("split", "squeeze", "stack", "tile", "transpose", "unstack"), ()),
    "select_n": (0,),
    "gather": (1,),
    "scatter": (1,),
    "dynamic_slice": range(1, 32),
    "dynamic_update_slice": range(2, 32),
}


def trace(function: Function, shapes: Mapping[str, Sequence[int]]) -> Program:
    """`function` maps names to batches of floats. `shapes` are those of one row of its inputs."""
    builder = Builder()
    inputs = [builder.input(name, (1, *shape)) for name, shape in shapes.items()]
    names: list[str] = []

    def positional(*arrays: Any) -> list[Any]:
        outputs = function(dict(zip(shapes, arrays, strict=True)))
        names.extend(outputs)
        return list(outputs.values())

    with jax.enable_x64(False):
        examples = (jax.ShapeDtypeStruct(each.addresses.shape, jnp.float32) for each in inputs)
        results = _run(builder, jax.make_jaxpr(positional)(*examples), inputs)
    return builder.program(dict(zip(names, results, strict=True)))


def _run(builder: Builder, closed: Any, arguments: Sequence[Any]) -> list[Any]:
    jaxpr, constants = getattr(closed, "jaxpr", closed), getattr(closed, "consts", ())
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *arguments], strict=True))

    def read(variable: Any) -> Any:
        value = variable.val if isinstance(variable, Literal) else known[variable]
        if isinstance(value, Traced) and value.addresses.size:
            return value
        return np.asarray(contents(value), variable.aval.dtype)

    for equation in jaxpr.eqns:
        results = _apply(builder, equation, list(map(read, equation.invars)))
        known.update(zip(equation.outvars, results, strict=True))
    return list(map(read, jaxpr.outvars))


def _apply(builder: Builder, equation: Any, operands: list[Any]) -> Sequence[Any]:
    name, params, result = equation.primitive.name, equation.params, equation.outvars[0].aval
    traced = {position for position, each in enumerate(operands) if isinstance(each, Traced)}
    if name in _CALLS:
        return _run(builder, params.get("call_jaxpr") or params["jaxpr"], operands)
    if name in _UNCHANGED:
        return operands
    if not traced:
        return _evaluate(equation, operands)
    if name in _MOVES and traced.isdisjoint(_MOVES[name]):
        moved = [x if i in _MOVES[name] else builder.addresses(x) for i, x in enumerate(operands)]
        return list(map(Traced, _evaluate(equation, moved)))
    if name in _ELEMENTWISE:
        return [builder.map(name, *operands)]
    if name in _COMPOSITES:
        return [_COMPOSITES[name](builder.map, *operands)]
    if name in _REDUCTIONS:
        return [builder.reduce(_REDUCTIONS[name], operands[0], params["axes"])]
    if name == "convert_element_type" and result.dtype.kind in "if":
        return [builder.map("trunc", *operands)] if result.dtype.kind == "i" else operands
    if name == "dot_general" and traced == {0} and operands[1].ndim == 2:
        last = operands[0].addresses.ndim - 1
        if params["dimension_numbers"] == (((last,), (0,)), ((), ())):
            return [builder.dense(*operands)]
    raise NotImplementedError(f"No export has a rule for this JAX operation: {equation}")


def _evaluate(equation: Any, arrays: list[np.ndarray]) -> list[np.ndarray]:
    """By JAX, which compiles each operation. So NumPy does the commonest."""
    primitive, params, shape = equation.primitive, equation.params, equation.outvars[0].aval.shape
    if primitive.name in ("reshape", "squeeze") and not params.get("dimensions"):
        return [arrays[0].reshape(shape)]
    if primitive.name == "broadcast_in_dim":
        added = [axis for axis in range(len(shape)) if axis not in params["broadcast_dimensions"]]
        return [np.broadcast_to(np.expand_dims(arrays[0], added), shape)]
    if primitive.name == "slice" and not params["strides"]:
        return [arrays[0][tuple(map(slice, params["start_indices"], params["limit_indices"]))]]
    if primitive.name == "concatenate":
        return [np.concatenate(arrays, params["dimension"])]
    results = primitive.bind(*arrays, **params)
    return list(map(np.asarray, results if primitive.multiple_results else [results]))
