"""A user's own Equinox module, as a trunk."""

import json
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.core.errors import UsageError
from sparring.core.references import blaming
from sparring.core.spaces import ObservationField
from sparring.nets.config import NetworkConfig

_LAYERS = (eqx.nn.Linear, eqx.nn.Conv, eqx.nn.ConvTranspose)
_PRODUCTS = ("dot_general", "conv_general_dilated")


class OwnTrunk(eqx.Module):
    """Holds only the module's float arrays, by name, and builds the module anew for each trace.

    So functions and integer tables never reach an optimiser or a file. The compiler drops the
    unused initial weights.
    """

    matrices: dict[str, Array]  # of its linear and convolutional layers, with the outputs first
    others: dict[str, Array]
    make: Any = eqx.field(static=True)
    kwargs: str = eqx.field(static=True)  # as JSON, which is hashable
    fields: tuple[ObservationField, ...] = eqx.field(static=True)
    width: int = eqx.field(static=True)
    units: int = eqx.field(static=True)  # activations for one row, for estimating memory

    def __init__(
        self, fields: tuple[ObservationField, ...], config: NetworkConfig, key: PRNGKeyArray
    ) -> None:
        self.make, self.kwargs = config.own_class(), json.dumps(config.kwargs, sort_keys=True)
        self.fields = fields
        example = _entries(fields, {field.name: jnp.zeros(field.width) for field in fields})
        shapes = {name: array.shape for name, array in example.items()}
        with blaming(f"{config.name}(shapes, key, **{config.kwargs}), with shapes {shapes},"):
            module = self._build(key)
        self.matrices, self.others = _weights(module, config.name)
        call = f"{config.name}.__call__, given one observation with shapes {shapes},"
        with blaming(call):
            trace, output = jax.make_jaxpr(lambda x: module(x), return_shape=True)(example)
        if not (getattr(output, "ndim", None) == 1 and output.size and _is_float(output)):
            raise UsageError(
                f"{call} returned {jax.tree.map(lambda x: f'{x.dtype}{list(x.shape)}', output)}. "
                "It must return one vector of floats, with no batch axis."
            )
        self.width = output.size
        products = (each.outvars[0] for each in trace.eqns if each.primitive.name in _PRODUCTS)
        self.units = sum(field.width for field in fields) + 2 * sum(p.aval.size for p in products)

    def __call__(self, inputs: dict[str, Array]) -> Float[Array, "rows features"]:
        weights = self.matrices | self.others

        def trained(path: Any, leaf: Any) -> Any:
            return weights[_name(path)].astype(leaf.dtype) if _is_weight(leaf) else leaf

        module = jax.tree.map_with_path(trained, self._build(jax.random.key(0)))
        features = jax.vmap(lambda row: module(_entries(self.fields, row)))(inputs)
        return features.astype(jnp.float32)

    def _build(self, key: PRNGKeyArray) -> Any:
        shapes = dict(zip(_entry_names(self.fields), map(_shape, self.fields), strict=True))
        return self.make(shapes, key, **json.loads(self.kwargs))


def _entry_names(fields: tuple[ObservationField, ...]) -> list[str]:
    """A dict's own keys, unless one is that of the seat that Sparring adds."""
    keys = [field.name.removeprefix("obs.") for field in fields]
    return keys if len(set(keys)) == len(keys) else [field.name for field in fields]


def _shape(field: ObservationField) -> tuple[int, ...]:
    return (*field.shape, field.categories) if field.categories else field.shape


def _entries(fields: tuple[ObservationField, ...], row: dict[str, Array]) -> dict[str, Array]:
    """One example in the game's own layout, from the normaliser's flat, channels-last arrays."""
    return {
        name: jnp.moveaxis(row[field.name].reshape(field.grid), -1, 0)
        if field.channels_first
        else row[field.name].reshape(_shape(field))
        for name, field in zip(_entry_names(fields), fields, strict=True)
    }


def _weights(module: Any, name: str) -> tuple[dict[str, Array], dict[str, Array]]:
    """The weights of its layers, and its other float arrays."""
    if not isinstance(module, eqx.Module):
        raise UsageError(f"{name} must be a subclass of equinox.Module, or its weights are lost.")
    leaves = {_name(path): leaf for path, leaf in jax.tree.leaves_with_path(module)}
    for path, leaf in leaves.items():
        if eqx.is_inexact_array(leaf) and not _is_weight(leaf):
            raise UsageError(f"{name}.{path} is complex. Store its real and imaginary parts.")
    parts = jax.tree.leaves(module, is_leaf=lambda part: isinstance(part, _LAYERS))
    of_layers = {id(part.weight) for part in parts if isinstance(part, _LAYERS)}
    matrices: dict[str, Array] = {}
    others: dict[str, Array] = {}
    for path, leaf in leaves.items():
        if _is_weight(leaf):
            (matrices if id(leaf) in of_layers else others)[path] = jnp.asarray(leaf, jnp.float32)
    return matrices, others


def _is_float(array: Any) -> bool:
    return jnp.issubdtype(array.dtype, jnp.floating)


def _is_weight(leaf: Any) -> bool:
    return eqx.is_array(leaf) and _is_float(leaf)


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")
