"""Trees as named NumPy arrays: the form in which weights are stored, sent and stacked."""

import contextlib
import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from pydantic import field_validator

from sparring.agents.policy import Policies, Policy
from sparring.agents.value import Value
from sparring.core.errors import DamagedFileError, UsageError
from sparring.core.references import without_source
from sparring.core.settings import Settings
from sparring.core.spaces import EnvSpec, Role
from sparring.nets.config import NetworkConfig
from sparring.store.tensors import Arrays

SHARES = "shares"  # the array that only a mixture's weights have


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")


def _read(arrays: Arrays, name: str) -> np.ndarray:
    """Files of version 1 hold variances, which had 1e-8 added unless they were of rewards."""
    if name in arrays or not name.endswith("/deviation"):
        return arrays[name]
    owner = name.removesuffix("/deviation")
    floor = np.float32(0 if owner.endswith("/rewards") and "/moments/" not in owner else 1e-8)
    return np.sqrt(arrays[f"{owner}/variance"] + floor)


def to_arrays(tree: Any) -> Arrays:
    return {_name(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def shapes_by_name(tree: Any) -> dict[str, tuple[int, ...]]:
    return {_name(path): leaf.shape for path, leaf in jax.tree.leaves_with_path(tree)}


def from_arrays(template: Any, arrays: Arrays) -> Any:
    """The tree shaped like `template` whose leaves are the arrays of the same names."""
    return jax.tree.map_with_path(lambda path, _: _read(arrays, _name(path)), template)


def check_fit(template: Any, arrays: Arrays, source: object) -> None:
    for path, leaf in jax.tree.leaves_with_path(template):
        found = None
        with contextlib.suppress(KeyError):
            found = _read(arrays, _name(path))
        if found is None or found.shape != leaf.shape:
            raise DamagedFileError(
                f"{source} does not fit its game and network: {_name(path)} should have shape "
                f"{leaf.shape}. If the game's code or library has changed, go back to the old one."
            )


def stack(many: Sequence[Arrays]) -> Arrays:
    """Policies on a new first axis, without the values that only some of them may have."""
    names = (name for name in many[0] if not _is_of_value(name))
    names = (re.sub(r"(/moments/.*/)variance$", r"\1deviation", name) for name in names)
    return {name: np.stack([_read(arrays, name) for arrays in many]) for name in names}


def _is_of_value(name: str) -> bool:
    part = re.search(r"/(normaliser|actor|value)/", name)
    return bool(part and part[1] == "value")


def has_value(weights: Arrays) -> bool:
    return any(map(_is_of_value, weights))


def require_value(weights: Arrays, name: object = "This agent") -> None:
    if SHARES in weights:
        raise UsageError(f"{name} is a mixture, which has no value. Use DIR or DIR@ID.")
    if not has_value(weights):
        raise UsageError(
            f"{name} has no value: an older Sparring stored it, or its learner keeps none (ppo, "
            "dqn and svg do). To get one, train on from it: sparring train GAME --init-from RUN"
        )


def select(arrays: Arrays, index: int | slice) -> Arrays:
    return {name: np.asarray(array[index]) for name, array in arrays.items()}


def nest(parts: Mapping[str, Arrays]) -> Arrays:
    """Merge several sets of arrays, prefixing each name with `part/`."""
    return {f"{part}/{name}": array for part in parts for name, array in parts[part].items()}


def unnest(arrays: Arrays, part: str) -> Arrays:
    prefix = f"{part}/"
    return {name[len(prefix) :]: arrays[name] for name in arrays if name.startswith(prefix)}


class PolicySpec(Settings):
    """All that is needed to interpret weights: the game's spaces and the network."""

    spec: EnvSpec
    network: NetworkConfig

    @field_validator("network", mode="before")
    @classmethod
    def _import_nothing_stored(cls, network: Any) -> Any:
        """A file may say that the network is a user's own, but not where to find its code."""
        if isinstance(network, dict) and isinstance(network.get("kind"), str):
            return network | {"kind": without_source(network["kind"])}
        return network

    def with_network(self, reference: str) -> "PolicySpec":
        """If the network is a user's own, with its class at `reference`."""
        if not self.network.is_own:
            return self
        return PolicySpec(
            spec=self.spec, network=self.network.model_copy(update={"kind": reference})
        )

    @property
    def template(self) -> Policies:
        """The policies without values, with shapes in place of arrays."""
        return _template(self, self.network.own_class())

    def template_of(self, weights: Arrays) -> Policies:
        """Like `template`, with whatever values `weights` hold."""
        policies = dict(self.template)
        for role in self.spec.roles:
            parts = {name.split("/")[0] for name in unnest(weights, f"{role.name}/value")}
            if parts:
                value = _value_template(
                    role, self.network, frozenset(parts), self.network.own_class()
                )
                policies[role.name] = dataclasses.replace(policies[role.name], value=value)
        return policies

    def policies(self, weights: Arrays) -> Policies:
        """With their values, if `weights` hold any."""
        return from_arrays(self.template_of(weights), weights)

    def network_for(self, spec: EnvSpec) -> NetworkConfig:
        """In a game that has grown it shares no weights, as the symmetries may no longer hold."""
        has_grown = not self.spec.has_spaces_of(spec)
        return self.network.model_copy(update={"symmetries": ()}) if has_grown else self.network

    def zeros(self) -> Arrays:
        """Weights that play every legal move equally often."""
        return to_arrays(jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), self.template))


# An own class is part of these keys, because a notebook may define another of the same name.
@functools.lru_cache(maxsize=64)
def _template(policy_spec: PolicySpec, own_class: Any) -> Policies:
    def fresh() -> Policies:
        roles, key = policy_spec.spec.roles, jax.random.key(0)
        return {role.name: Policy.fresh(role, policy_spec.network, key) for role in roles}

    with jax.enable_x64(False):
        return jax.eval_shape(fresh)


@functools.lru_cache(maxsize=64)
def _value_template(
    role: Role, network: NetworkConfig, parts: frozenset[str], own_class: Any
) -> Value:
    with jax.enable_x64(False):
        return jax.eval_shape(lambda: Value.fresh(role, network, parts, jax.random.key(0)))
