"""A `Program` as statements in JavaScript, C# or C, which differ only in their spelling."""

import base64
import collections
import functools
import itertools
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from sparring.export.program import Node, Program

_OPERATORS = {
    "copy": "{0}",
    "add": "({0} + {1})",
    "sub": "({0} - {1})",
    "mul": "({0} * {1})",
    "div": "({0} / {1})",
    "eq": "({0} == {1} ? {one} : {zero})",
    "gt": "({0} > {1} ? {one} : {zero})",
    "where": "({0} != 0 ? {1} : {2})",
}
_LONGEST_FUSED = 60  # characters of an operand that is written in place, and not stored
_PER_LINE = 16


class Language(NamedTuple):
    function: Callable[[str], str]  # from `exp`, `max` and so on
    counter: str  # the type of a loop's counter
    suffix: str  # of a float
    infinity: str
    declare: Callable[[str, int], str]  # an array of zeros, from its name and size
    define: Callable[[str, np.ndarray], str]  # an array of constants
    indents: Mapping[str, int]  # of each part of `Code`
    info_line: str
    bits: int = 22  # of a matrix's weights; with 22, they err about as much as float32's sums do
    owner: str = ""  # comes before the name of a working array
    prefix: str = ""  # comes before the name of a constant or a primitive


class Code(NamedTuple):
    arrays: list[str]
    constants: list[str]
    statements: list[str]


def write_code(program: Program, ports: Mapping[str, int], language: Language) -> Code:
    """`ports` has the size of each input and output, also of those that the program lacks."""
    return _Writer(program, ports, language).code


class _Writer:
    """Fuses chains of elementwise steps into one loop, and reuses arrays that are spent."""

    def __init__(self, program: Program, ports: Mapping[str, int], language: Language) -> None:
        self._language = language
        self.code = Code([language.declare(*each) for each in ports.items()], [], [])
        named = program.inputs | program.outputs
        self._names = {node: language.owner + name for name, node in named.items()}
        self._readers = collections.defaultdict(list)
        for step in program.steps:
            for operand in step.operands:
                self._readers[operand].append(step)
        self._unread = {node: len(readers) for node, readers in self._readers.items()}
        self._numbers = itertools.count()
        self._rounded = functools.cache(lambda matrix: _rounded(matrix, language.bits))
        self._fused: dict[Node, str] = {}
        self._spent: dict[int, list[str]] = collections.defaultdict(list)  # by size
        for step in program.steps:
            self._write(step)

    def _write(self, step: Node) -> None:
        language = self._language
        if step.dims:
            operands, numbers = list(step.operands), list(map(str, step.dims))
            if step.op == "dense":
                operands[1], unit = self._rounded(operands[1])
                numbers.append(_number(unit, language))
            arguments = [*map(self._name, (step, *operands)), *numbers]
            statement = f"{language.prefix}{step.op}({', '.join(arguments)});"
        else:
            value, readers = self._expression(step), self._readers[step]
            reader = readers[0] if len(readers) == 1 else None
            is_loop_shared = reader and not reader.dims and reader.size == step.size
            if is_loop_shared and len(value) <= _LONGEST_FUSED:
                self._fused[step] = value
                return
            loop = f"for ({language.counter} i = 0; i < {step.size}; i++)"
            statement = f"{loop} {self._name(step)}[i] = {_bare(value)};"
        self.code.statements.append(statement)
        self._release_operands(step)

    def _expression(self, step: Node) -> str:
        operands = [self._element(each, step.size) for each in step.operands]
        if step.op not in _OPERATORS:
            return f"{self._language.function(step.op)}({', '.join(map(_bare, operands))})"
        one, zero = (_number(np.float32(each), self._language) for each in (1, 0))
        return _OPERATORS[step.op].format(*operands, one=one, zero=zero)

    def _element(self, node: Node, size: int) -> str:
        if node in self._fused:
            return self._fused[node]
        if node.op == "constant" and node.size == 1:
            return _number(node.values[0], self._language)
        index = "i" if node.size == size else "0" if node.size == 1 else f"i % {node.size}"
        return f"{self._name(node)}[{index}]"

    def _name(self, node: Node) -> str:
        code, language = self.code, self._language
        if node in self._names:
            return self._names[node]
        if node.op == "constant":
            name = f"{language.prefix}w{len(code.constants)}"
            code.constants.append(language.define(name, node.values))
        elif self._spent[node.size]:
            name = self._spent[node.size].pop()
        else:
            own = f"x{next(self._numbers)}"
            code.arrays.append(language.declare(own, node.size))
            name = language.owner + own
        return self._names.setdefault(node, name)

    def _release_operands(self, step: Node) -> None:
        for operand in step.operands:
            self._unread[operand] -= 1
            if operand in self._fused:
                self._release_operands(operand)
            elif operand.operands and not self._unread[operand]:
                self._spent[operand.size].append(self._names[operand])


def _rounded(matrix: Node, bits: int) -> tuple[Node, np.float32]:
    """Whole numbers, which are far shorter to write, and the unit that they count."""
    largest = max(float(np.abs(matrix.values).max()), 2.0**-64)
    unit = np.float32(2.0 ** math.ceil(math.log2(largest / (2**bits - 1))))
    values = np.rint(matrix.values / unit).astype(np.int16 if bits < 16 else np.float32)
    return Node("constant", matrix.size, values=values), unit


def _bare(expression: str) -> str:
    """Only an operator's expression starts with a bracket, and that one encloses it."""
    return expression[1:-1] if expression.startswith("(") else expression


def _number(value: np.generic, language: Language) -> str:
    """The shortest text that is read back as the same number."""
    text = str(value)
    if "inf" in text:
        return text.replace("inf", language.infinity)
    return text + language.suffix * isinstance(value, np.floating)


def _listed(values: np.ndarray, language: Language) -> str:
    if np.abs(values).max() <= 2**24 and not (values % 1).any():
        values = values.astype(int)
    numbers = [_number(each, language) for each in values]
    lines = (",".join(numbers[at : at + _PER_LINE]) for at in range(0, len(numbers), _PER_LINE))
    return "{\n" + ",\n".join(lines) + "\n};"


def _type(values: np.ndarray) -> str:
    return "float" if values.dtype.kind == "f" else "int"


def _encoded(name: str, values: np.ndarray) -> str:
    """In base64, which is shorter than digits."""
    data = base64.b64encode(values.astype(values.dtype.newbyteorder("<")).tobytes()).decode()
    return f'const {name} = new {values.dtype.name.title()}Array(decode("{data}"));'


JAVASCRIPT = Language(
    function="Math.{}".format,
    counter="let",
    suffix="",
    infinity="Infinity",
    declare="const {} = new Float32Array({});".format,
    define=_encoded,
    indents={"arrays": 0, "constants": 0, "statements": 2},
    info_line="  ",
)
C_SHARP: Language = Language(
    function=lambda op: f"MathF.{'Truncate' if op == 'trunc' else op.title()}",
    counter="int",
    suffix="f",
    infinity="float.PositiveInfinity",
    declare="readonly float[] {} = new float[{}];".format,
    define=lambda name, values: (
        f"static readonly {_type(values)}[] {name} = {_listed(values, C_SHARP)}"
    ),
    indents={"arrays": 8, "constants": 0, "statements": 12},
    info_line="//   ",
)


def c_language(name: str) -> Language:
    language: Language = Language(
        function=lambda op: f"{'f' * (op in ('max', 'min'))}{op}f",
        counter="int",
        suffix="f",
        infinity="INFINITY",
        declare=lambda array, size: f"float {array}[{max(size, 1)}];",
        define=lambda array, values: (
            f"static const {_type(values)} {array}[{len(values)}] = {_listed(values, language)}"
        ),
        indents={"arrays": 4, "constants": 0, "statements": 4},
        info_line="//   ",
        owner="s->",
        prefix=f"{name}_",
    )
    return language
