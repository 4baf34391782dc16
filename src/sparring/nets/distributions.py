"""The distribution over actions: masked categorical branches, and a diagonal Gaussian."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.core.spaces import ActionSpace

_LOG_SQRT_TAU = 0.5 * math.log(math.tau)
_NEVER = -1e30  # the logit of an illegal action: finite, so that 0 * log 0 is 0
LOG_STD_RANGE = (-10.0, 2.0)  # of a squashed Gaussian


class Action(NamedTuple):
    """The actions of a role's movers. Either part may have width 0."""

    discrete: Int[Array, "*batch branches"]
    """The option chosen in each branch, shaped (rows, branches)."""
    continuous: Float[Array, "*batch size"]
    """The continuous entries, within their bounds, shaped (rows, entries)."""


class Noise(NamedTuple):
    gumbel: tuple[Float[Array, "*batch _choices"], ...]  # one a branch
    normal: Float[Array, "*batch size"]


def draw_flat(
    sample: Callable[..., Array], key: PRNGKeyArray, shape: tuple[int, ...], **options: Any
) -> Array:
    """The same numbers as `sample` gives, which with a short last axis is slow to compile."""
    return sample(key, shape=(math.prod(shape),), **options).reshape(shape)


def draw_noise(
    branches: Sequence[int], size: int, batch: tuple[int, ...], key: PRNGKeyArray
) -> Noise:
    normal_key, *keys = jax.random.split(key, 1 + len(branches))
    shapes = ((*batch, choices) for choices in branches)
    gumbel = tuple(draw_flat(jax.random.gumbel, *each) for each in zip(keys, shapes, strict=True))
    return Noise(gumbel, draw_flat(jax.random.normal, normal_key, (*batch, size)))


class Distribution(eqx.Module):
    """Independent branches and continuous entries. The latter span their bounds on [-1, 1]."""

    log_probs: tuple[Float[Array, "*batch _choices"], ...]  # one a branch
    mean: Float[Array, "*batch size"]
    log_std: Float[Array, "*batch size"]
    # Where true, a draw passes through tanh. It is data, as rows may come from different players.
    squashed: Bool[Array, "*batch size"]

    @classmethod
    def masked(
        cls,
        space: ActionSpace,
        outputs: Float[Array, "*batch outputs"],
        log_std: Float[Array, " size"] | None,
        legal: Bool[Array, "*batch choices"],
    ) -> "Distribution":
        """From a network's outputs: the logits of every branch, then the means.

        Without `log_std`, the Gaussian is squashed, and its log spreads are the last outputs.
        """
        logits = jnp.where(legal, outputs[..., : space.choices], _NEVER)
        edges = itertools.pairwise(itertools.accumulate(space.branches, initial=0))
        log_probs = tuple(jax.nn.log_softmax(logits[..., start:stop]) for start, stop in edges)
        mean = outputs[..., space.choices :]
        squashed = log_std is None
        if log_std is None:
            mean, log_std = jnp.split(mean, 2, axis=-1)
            log_std = jnp.clip(log_std, *LOG_STD_RANGE)
        is_bounded = np.array([bound is not None for bound in space.bounds], bool)
        return cls(log_probs, *jnp.broadcast_arrays(mean, log_std, squashed & is_bounded))

    @classmethod
    def uniform(cls, space: ActionSpace, legal: Bool[Array, "*batch choices"]) -> "Distribution":
        """Equal over the legal choices, with a unit Gaussian for continuous entries."""
        size = len(space.bounds)
        outputs = jnp.zeros((*legal.shape[:-1], space.choices + size))
        return cls.masked(space, outputs, jnp.zeros(size), legal)

    def sample(self, key: PRNGKeyArray, temperature: float | Array = 1.0) -> Action:
        """Draw actions. Temperature 0 gives the likeliest."""
        branches = [branch.shape[-1] for branch in self.log_probs]
        noise = draw_noise(branches, self.mean.shape[-1], self.mean.shape[:-1], key)
        return self.choose(noise, temperature)

    def choose(self, noise: Noise, temperature: float | Array = 1.0) -> Action:
        """`sample`, with its randomness drawn beforehand."""
        choices = [
            jnp.argmax(branch + temperature * gumbel, -1)
            for branch, gumbel in zip(self.log_probs, noise.gumbel, strict=True)
        ]
        none = jnp.zeros((*self.mean.shape[:-1], 0), jnp.int32)
        offset = jnp.exp(self.log_std) * jnp.sqrt(temperature) * noise.normal
        continuous = jnp.where(self.squashed, jnp.tanh(self.mean + offset), self.mean + offset)
        return Action(jnp.stack(choices, -1) if choices else none, continuous)

    def log_prob(self, action: Action) -> Float[Array, "*batch"]:
        """Of an action that was not squashed, like `entropy`."""
        deviations = (action.continuous - self.mean) * jnp.exp(-self.log_std)
        total = jnp.sum(-0.5 * deviations**2 - self.log_std - _LOG_SQRT_TAU, -1)
        for index, branch in enumerate(self.log_probs):
            # A masked sum, because the gradient of a gather is a slow scatter.
            chosen = action.discrete[..., index, None] == jnp.arange(branch.shape[-1])
            total += jnp.sum(jnp.where(chosen, branch, 0), -1)
        return total

    def mean_log_prob(self) -> Float[Array, "*batch"]:
        """Return the mean over each branch's legal choices, summed. Uniform play has the most."""
        total = jnp.zeros(self.mean.shape[:-1])
        for branch in self.log_probs:
            total += jnp.mean(branch, -1, where=branch > _NEVER / 2)
        return total

    def entropy(self) -> Float[Array, "*batch"]:
        total = jnp.sum(self.log_std + 0.5 + _LOG_SQRT_TAU, -1)
        for branch in self.log_probs:
            total -= jnp.sum(jnp.exp(branch) * branch, -1)
        return total


def random_action(
    space: ActionSpace, legal: Bool[Array, "*batch choices"], key: PRNGKeyArray
) -> Action:
    """Uniform over the legal choices, and between the bounds."""
    discrete_key, continuous_key = jax.random.split(key)
    action = Distribution.uniform(space, legal).sample(discrete_key)
    uniform = jax.random.uniform(continuous_key, action.continuous.shape, minval=-1, maxval=1)
    return action._replace(continuous=uniform)


def within_bounds(space: ActionSpace, action: Action) -> Action:
    """The action as the environment takes it: continuous entries scaled and clipped."""
    if not space.bounds:
        return action
    bounded = np.array([bound is not None for bound in space.bounds])
    low, high = np.array([bound or (-1, 1) for bound in space.bounds], np.float32).T
    scaled = jnp.clip((high + low) / 2 + action.continuous * (high - low) / 2, low, high)
    return action._replace(continuous=jnp.where(bounded, scaled, action.continuous))


def from_bounds(space: ActionSpace, action: Action) -> Action:
    """Undo `within_bounds`, for an action that is within them."""
    if not space.bounds:
        return action
    low, high = np.array([bound or (-1, 1) for bound in space.bounds], np.float32).T
    half = np.where(high > low, (high - low) / 2, 1)
    return action._replace(continuous=(action.continuous - (high + low) / 2) / half)
