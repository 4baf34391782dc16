"""Nested weights as named arrays plus a JSON layout, and back.

A layout is `[tag, ...]`. Rebuilding one imports nothing and calls none of the user's code.
"""

from collections import OrderedDict, namedtuple
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sparring.core.errors import UsageError
from sparring.league.frameworks import to_numpy
from sparring.store.tensors import Arrays, storable

Layout = list[Any]


def flatten(tree: Any) -> tuple[Arrays, Layout]:
    """The arrays are named by their path, and may share memory with the tree's."""
    arrays: Arrays = {}
    try:
        return arrays, _describe(tree, "weights", arrays)
    except RecursionError:
        raise UsageError("The weights cannot be stored: they contain themselves.") from None


def unflatten(layout: Layout, arrays: Arrays, convert: Callable[[np.ndarray], Any]) -> Any:
    """The tree again, with each array passed through `convert`."""

    def build(node: Layout) -> Any:
        match node:
            case ["value", value]:
                return value
            case ["array", name]:
                return convert(arrays[name])
            case ["scalar", name]:
                return arrays[name][()]
            case ["list", items]:
                return [build(item) for item in items]
            case ["tuple", items]:
                return tuple(build(item) for item in items)
            case ["namedtuple", name, fields, items]:
                return namedtuple(name, fields, rename=True)(*map(build, items))  # type: ignore[misc]
            case ["dict", pairs]:
                return {build(key): build(value) for key, value in pairs}
            case ["ordered", pairs, metadata]:
                ordered = OrderedDict(build(["dict", pairs]))
                if (versions := build(metadata)) is not None:
                    ordered._metadata = versions  # type: ignore[attr-defined]
                return ordered
        raise UsageError(f"A snapshot holds a {node[0]!r}, which needs a newer release.")

    return build(layout)


def _describe(node: Any, path: str, arrays: Arrays) -> Layout:
    if isinstance(node, np.generic) and not isinstance(node, str):  # np.float64 is also a float
        return ["scalar", _keep(node, path, arrays)]
    if node is None or isinstance(node, bool | int | float | str):
        return ["value", node]
    if isinstance(node, Mapping):
        pairs = [
            [_describe(key, f"{path}.key", arrays), _describe(value, f"{path}.{key}", arrays)]
            for key, value in node.items()
        ]
        if not isinstance(node, OrderedDict):
            return ["dict", pairs]
        # A state_dict carries its modules' versions here, and load_state_dict reads them.
        metadata = _describe(getattr(node, "_metadata", None), f"{path}._metadata", arrays)
        return ["ordered", pairs, metadata]
    if isinstance(node, list | tuple):
        items = [_describe(item, f"{path}.{index}", arrays) for index, item in enumerate(node)]
        if hasattr(node, "_fields"):
            return ["namedtuple", type(node).__name__, list(node._fields), items]
        return ["list" if isinstance(node, list) else "tuple", items]
    if hasattr(node, "__array__"):
        return ["array", _keep(node, path, arrays)]
    raise UsageError(
        f"{path} is a {type(node).__name__}, which cannot be stored. Give arrays in dicts, lists "
        "and tuples, such as model.state_dict() or jax.tree.leaves(model)."
    )


def _keep(leaf: Any, path: str, arrays: Arrays) -> str:
    try:
        array = to_numpy(leaf)
    except (TypeError, RuntimeError) as error:
        raise UsageError(f"{path} cannot be stored as a plain array: {error}") from error
    while path in arrays:  # the keys 1 and "1" spell the same path
        path += "'"
    arrays[path] = storable(path, array)
    return path
