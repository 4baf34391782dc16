"""One move of a policy, as every layout computes it. Each input is one row of floats."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from sparring.agents.policy import Memory, Policy
from sparring.core.forms import form_of
from sparring.core.spaces import SEAT, ActionForm, ActionSpace, Role
from sparring.nets.distributions import Action, Distribution, Noise, within_bounds


class Move(NamedTuple):
    space: ActionSpace
    memory: Memory
    distribution: Distribution
    value: Float[Array, " rows"] | None

    @classmethod
    def of(cls, policy: Policy, role: Role, given: Mapping[str, Any]) -> "Move":
        """`given` has the observation's fields, and may have `legal`, `seat` and `memory`."""
        obs = {field.name: given[field.name].reshape(1, *field.shape) for field in role.given}
        if role.sees_seat:
            is_seat = given[SEAT] == np.array([role.seats], np.float32)
            obs[SEAT] = (is_seat * np.arange(len(role.seats), dtype=np.float32)).sum(-1)
        legal = given.get("legal", np.ones((1, role.action.choices))) > 0
        memory = given.get("memory", np.zeros((1, 0))).reshape(1, -1)
        return cls(role.action, *policy.evaluate(memory, obs, legal))

    @property
    def probs(self) -> Float[Array, "rows choices"]:
        return joined([jnp.exp(branch) for branch in self.distribution.log_probs])

    def continuous(self, noise: Any = None) -> Float[Array, "rows size"]:
        """Bounds span [-1, 1], and are not enforced. Without `noise`, the likeliest action."""
        gaussian = dataclasses.replace(self.distribution, log_probs=())
        normal = jnp.zeros_like(gaussian.mean) if noise is None else noise
        return gaussian.choose(Noise((), normal)).continuous

    def action(self, noise: Any = None) -> Float[Array, "rows size"]:
        """`continuous`, in the game's units and within its limits."""
        action = within_bounds(self.space, Action(jnp.zeros((1, 0)), self.continuous(noise)))
        low, high = np.array(limits(self.space), float).reshape(-1, 2).T  # None becomes NaN
        return jnp.clip(action.continuous, np.fmax(low, -np.inf), np.fmin(high, np.inf))


def joined(parts: list[Any]) -> Float[Array, "rows width"]:
    return jnp.concatenate([np.zeros((1, 0)), *(part.reshape(1, -1) for part in parts)], -1)


def split_fields(role: Role, flat: Any) -> dict[str, Any]:
    """The observation's fields, which lie side by side at the start of the one row of `flat`."""
    return {
        name: flat[:, each["offset"] :][:, : math.prod(each["shape"])].reshape(1, *each["shape"])
        for name, each in flat_fields(role).items()
    }


def flat_fields(role: Role) -> dict[str, dict[str, Any]]:
    offsets = itertools.accumulate((math.prod(field.shape) for field in role.given), initial=0)
    return {
        field.name: {"offset": offset, "shape": field.shape}
        for field, offset in zip(role.given, offsets, strict=False)
    }


def flat_size(role: Role) -> int:
    return sum(math.prod(field.shape) for field in role.given)


def branches(space: ActionSpace) -> list[dict[str, int]]:
    """Column `offset + i` of the probabilities is the action `start + i` of that branch."""
    starts = [
        start
        for leaf in leaves(form_of(space), "labels")
        for start in leaf.starts or [0] * math.prod(leaf.shape)
    ]
    offsets = itertools.accumulate(space.branches, initial=0)
    return [
        {"offset": offset, "choices": choices, "start": start}
        for offset, choices, start in zip(offsets, space.branches, starts, strict=False)
    ]


def limits(space: ActionSpace) -> list[tuple[float | None, float | None]]:
    """Of each continuous entry. Unlike `space.bounds`, they can be one-sided."""
    one_sided = [
        limit
        for box in leaves(form_of(space), "box")
        for limit in box.limits or [(None, None)] * math.prod(box.shape)
    ]
    return [bound or limit for bound, limit in zip(space.bounds, one_sided, strict=True)]


def leaves(form: ActionForm, kind: str) -> Iterator[ActionForm]:
    if form.kind == kind:
        yield form
    for part in form.parts:
        yield from leaves(part, kind)
