"""The one description of a network that every export reads: primitives on flat float arrays.

    take(source, index)  `count` blocks of `width` numbers: source's block index[i], or 0s for -1
    dense(left, right)   a (rows, inputs) matrix times a constant (inputs, outputs) matrix
    sum(a), largest(a)   over the middle axis of (outer, count, inner)

The rest are elementwise, and repeat an operand that is shorter than the result: copy, add, sub,
mul, div, max, min, eq, gt, where, exp, log, tanh, sqrt and trunc. True is 1, and false is 0.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1, "max": -np.inf, "min": np.inf}
_COMMUTATIVE = ("add", "mul", "max", "min")


@dataclasses.dataclass(frozen=True, eq=False)
class Node:
    """A flat array: an `input`, a `constant`, or the result of a primitive."""

    op: str
    size: int
    operands: tuple["Node", ...] = ()
    dims: tuple[int, ...] = ()  # as named above; empty for an elementwise primitive
    values: Any = None  # of a constant


class Program(NamedTuple):
    """Computes one row: a back end may add a batch axis to all but the constants."""

    inputs: dict[str, Node]
    steps: list[Node]  # each after its operands
    outputs: dict[str, Node]  # each is a `copy` among the steps


class Traced(NamedTuple):
    """An array that depends on the inputs, as the address of each of its numbers.

    Reshaping, slicing, padding and joining only move addresses. However many of those come before
    a primitive, they cost one `take`.
    """

    addresses: np.ndarray


Operand = Traced | np.ndarray | float


def contents(operand: Operand) -> np.ndarray:
    return operand.addresses if isinstance(operand, Traced) else np.asarray(operand)


class Builder:
    """Gives each node a range of addresses. Address 0 holds the number 0."""

    def __init__(self) -> None:
        self._inputs: dict[str, Node] = {}
        self._known: dict[Any, Node] = {}  # so that nothing is computed or stored twice
        self._starts = {self._constant(np.zeros(1)): 0}
        self._end = 1

    def input(self, name: str, shape: Sequence[int]) -> Traced:
        self._inputs[name] = self._known[name] = Node("input", math.prod(shape))
        return self._place(self._inputs[name], shape)

    def addresses(self, operand: Operand) -> np.ndarray:
        if isinstance(operand, Traced):
            return operand.addresses
        placed = self._place(self._constant(operand), np.shape(operand))
        return np.where(operand == 0, 0, placed.addresses)

    def map(self, op: str, *operands: Operand) -> Traced:
        """An elementwise primitive, with NumPy's broadcasting."""
        if op in _COMMUTATIVE and not isinstance(operands[0], Traced):
            operands = operands[::-1]
        shape = np.broadcast_shapes(*(contents(each).shape for each in operands))
        result, last = operands[0], operands[-1]
        if op not in _NEUTRAL or isinstance(last, Traced) or np.any(last != _NEUTRAL[op]):
            periods = [_period(each, shape) for each in operands]
            longest = max((contents(each).shape for each in periods), key=len)
            nodes = map(self._flat, periods)
            result = self._place(self._step(op, math.prod(longest), *nodes), longest)
        return Traced(np.broadcast_to(contents(result), shape))

    def dense(self, left: Traced, right: np.ndarray) -> Traced:
        shape = (*left.addresses.shape[:-1], right.shape[1])
        dims = (math.prod(shape[:-1]), *right.shape)
        operands = self._flat(left), self._constant(right)
        return self._place(self._step("dense", math.prod(shape), *operands, dims=dims), shape)

    def reduce(self, op: str, operand: Traced, axes: Sequence[int]) -> Traced:
        first, stop = min(axes), min(axes) + len(axes)
        moved = np.moveaxis(operand.addresses, sorted(axes), range(first, stop))
        outer, middle, inner = moved.shape[:first], moved.shape[first:stop], moved.shape[stop:]
        dims = tuple(map(math.prod, (outer, middle, inner)))
        node = self._step(op, dims[0] * dims[2], self._flat(Traced(moved)), dims=dims)
        return self._place(node, outer + inner)

    def program(self, results: Mapping[str, Operand]) -> Program:
        """Only the steps that `results` need. An empty result is left out."""
        outputs = {
            name: Node("copy", contents(each).size, (self._flat(Traced(self.addresses(each))),))
            for name, each in results.items()
            if contents(each).size
        }
        nodes, needed = [*self._known.values(), *outputs.values()], set(outputs.values())
        for node in reversed(nodes):
            needed.update(node.operands if node in needed else ())
        return Program(self._inputs, [n for n in nodes if n in needed and n.operands], outputs)

    def _flat(self, operand: Operand) -> Node:
        """A node with the operand's numbers in order: the sum of a `take` from each source."""
        if not isinstance(operand, Traced):
            return self._constant(operand)
        addresses, nodes = operand.addresses.ravel(), list(self._starts)
        owners = np.searchsorted(list(self._starts.values()), addresses, side="right") - 1
        parts, fixed = [], np.zeros(len(addresses))
        for owner in np.unique(owners):
            node, own = nodes[owner], owners == owner
            index = np.where(own, addresses - self._starts[node], -1)
            if node.op == "constant":
                fixed[own] = node.values[index[own]]
            else:
                parts.append(self._take(node, index))
        if not parts:  # even zeros need an input, to have a batch axis
            parts = [self._take(next(iter(self._inputs.values())), np.full(len(addresses), -1))]
        total, *others = parts + ([self._constant(fixed)] if fixed.any() else [])
        for other in others:
            total = self._step("add", len(addresses), total, other)
        return total

    def _take(self, source: Node, index: np.ndarray) -> Node:
        """In the widest blocks that fit, so that the table is short."""
        if np.array_equal(index, np.arange(source.size)):
            return source
        before, after = index[:-1], index[1:]
        runs_on = np.where(before < 0, after < 0, after == before + 1)
        runs = np.flatnonzero(np.append(True, ~runs_on))
        width = math.gcd(len(index), source.size, *runs, *np.maximum(index[runs], 0))
        table = self._constant(index[::width] // width, np.int32)
        return self._step("take", len(index), source, table, dims=(table.size, width))

    def _constant(self, values: Any, dtype: type = np.float32) -> Node:
        flat: np.ndarray = np.asarray(values, dtype).ravel()
        node = Node("constant", flat.size, values=flat)
        return self._known.setdefault((dtype, flat.tobytes()), node)

    def _step(self, op: str, size: int, *operands: Node, dims: tuple[int, ...] = ()) -> Node:
        return self._known.setdefault((op, operands, dims), Node(op, size, operands, dims))

    def _place(self, node: Node, shape: Sequence[int]) -> Traced:
        if node not in self._starts:
            self._starts[node], self._end = self._end, self._end + node.size
        return Traced(self._starts[node] + np.arange(node.size, dtype=np.int32).reshape(shape))


def _period(operand: Operand, shape: tuple[int, ...]) -> Operand:
    """Broadcast to `shape`, less the leading axes along which it only repeats."""
    array = np.broadcast_to(contents(operand), shape)
    while array.ndim and (array == array[0]).all():
        array = array[0, ...]
    return Traced(array) if isinstance(operand, Traced) else array
