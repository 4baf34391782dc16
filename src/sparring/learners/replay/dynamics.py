"""A Gaussian model of a game: how an observation changes, the reward, and whether it ends."""

import itertools
import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.agents.normaliser import LARGEST, Moments, Normaliser
from sparring.agents.records import Observation
from sparring.core.spaces import Role
from sparring.learners.replay.gaussian import Vectors, clip_to_bounds
from sparring.learners.replay.transitions import Transition
from sparring.nets.layers import Dense

# The change in each observation entry, then the reward; all standardised.
Outcomes = Float[Array, "*batch outcomes"]

_LOG_STD_RANGE = (-5.0, 0.5)
_MAX_DEVIATIONS = 1e4  # the first change in a constant entry would standardise to infinity


class Prediction(NamedTuple):
    mean: Outcomes
    log_std: Outcomes
    termination: Float[Array, "*batch"]  # a logit

    def outcome(self, noise: Outcomes) -> Outcomes:
        return self.mean + jnp.exp(self.log_std) * noise

    def infer_noise(self, outcome: Outcomes) -> Outcomes:
        return (outcome - self.mean) * jnp.exp(-self.log_std)


def outcome_size(role: Role) -> int:
    return 1 + sum(field.width for field in role.given)


class Model(eqx.Module):
    layers: list[Dense]

    def __init__(self, role: Role, hidden: tuple[int, ...], key: PRNGKeyArray) -> None:
        inputs = sum(field.width for field in role.observation) + len(role.action.bounds)
        sizes = list(itertools.pairwise((inputs, *hidden, 2 * outcome_size(role) + 1)))
        gains = [math.sqrt(2)] * len(hidden) + [0.1]
        keys = jax.random.split(key, len(sizes))
        self.layers = [Dense(*sizes[i], keys[i], gain) for i, gain in enumerate(gains)]

    def __call__(self, rows: Float[Array, "rows inputs"]) -> Prediction:
        for layer in self.layers[:-1]:
            rows = jax.nn.silu(layer(rows))
        outputs = self.layers[-1](rows)
        mean, spread = jnp.split(outputs[:, 1:], 2, -1)
        low, high = _LOG_STD_RANGE
        return Prediction(mean, low + (high - low) * jax.nn.sigmoid(spread + 1), outputs[:, 0])


class ModelScaler(NamedTuple):
    """Converts between the game's units and the model's. Seat labels are constant inputs."""

    role: Role
    normaliser: Normaliser
    changes: Moments

    def inputs(self, obs: Observation, action: Vectors) -> Float[Array, "rows inputs"]:
        seen = self.normaliser(obs)
        parts = [seen[field.name] for field in self.role.observation]
        return jnp.concatenate([*parts, clip_to_bounds(self.role.action, action)], -1)

    def outcome(self, rows: Transition) -> Outcomes:
        outcome = self.changes.standardised(changes_in(self.role, rows))
        return jnp.clip(outcome, -_MAX_DEVIATIONS, _MAX_DEVIATIONS)

    def after(self, obs: Observation, outcome: Outcomes) -> tuple[Observation, Array]:
        """The next observation, and the reward."""
        change, following = outcome * self.changes.scale + self.changes.mean, dict(obs)
        for field in self.role.given:
            own, change = change[:, : field.width], change[:, field.width :]
            before = obs[field.name]
            following[field.name] = (before + own.reshape(-1, *field.shape)).astype(before.dtype)
        return following, change[:, 0]


def changes_in(role: Role, rows: Transition) -> Outcomes:
    changes = [rows.next_obs[field.name] - rows.obs[field.name] for field in role.given]
    parts = [part.reshape(len(part), -1) for part in (*changes, rows.reward)]
    return jnp.clip(jnp.concatenate(parts, -1).astype(float), -LARGEST, LARGEST)


def model_losses(model: Model, scaler: ModelScaler, rows: Transition) -> tuple[Array, Array]:
    """Each row's negative log-likelihood, and its mean squared error."""
    prediction, outcome = (
        model(scaler.inputs(rows.obs, rows.action.continuous)),
        scaler.outcome(rows),
    )
    # No observation follows a terminal step.
    known = jnp.broadcast_to(~rows.terminated[:, None], outcome.shape).at[:, -1].set(True)
    nll = 0.5 * jnp.square(prediction.infer_noise(outcome)) + prediction.log_std
    termination = optax.sigmoid_binary_cross_entropy(
        prediction.termination, rows.terminated.astype(float)
    )
    error = jnp.mean(known * jnp.square(outcome - prediction.mean), -1)
    return jnp.mean(known * nll, -1) + termination, error
