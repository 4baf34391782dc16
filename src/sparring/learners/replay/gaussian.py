"""Continuous actions as a function of their noise, so that gradients pass through them."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from sparring.core.spaces import ActionSpace
from sparring.nets.distributions import Distribution

Vectors = Float[Array, "rows size"]

_EDGE = 1 - 1e-6


def reparameterise(
    distribution: Distribution, noise: Vectors
) -> tuple[Vectors, Float[Array, " rows"]]:
    """The action for this noise, and the entropy, with its tanh term estimated at that action."""
    raw = distribution.mean + jnp.exp(distribution.log_std) * noise
    log_slope = 2 * (math.log(2) - raw - jax.nn.softplus(-2 * raw))  # log(1 - tanh²)
    entropy = distribution.entropy() + jnp.where(distribution.squashed, log_slope, 0).sum(-1)
    return jnp.where(distribution.squashed, jnp.tanh(raw), raw), entropy


def infer_noise(distribution: Distribution, action: Vectors) -> Vectors:
    """The inverse of `reparameterise`."""
    raw = jnp.where(distribution.squashed, jnp.arctanh(jnp.clip(action, -_EDGE, _EDGE)), action)
    return (raw - distribution.mean) * jnp.exp(-distribution.log_std)


def kl_divergence(old: Distribution, new: Distribution) -> Float[Array, " rows"]:
    """KL(old ‖ new) of the Gaussians, which tanh leaves unchanged."""
    growth = new.log_std - old.log_std
    shift = (new.mean - old.mean) * jnp.exp(-new.log_std)
    return jnp.sum(growth + 0.5 * (jnp.exp(-2 * growth) + shift**2 - 1), -1)


def clip_to_bounds(space: ActionSpace, action: Vectors) -> Vectors:
    """Clip an action as the game does."""
    limit = np.array([np.inf if bound is None else 1 for bound in space.bounds], np.float32)
    return jnp.clip(action, -limit, limit)
