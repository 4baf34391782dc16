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
from sparring.learners.replay.gaussian import Vectors, as_played
from sparring.learners.replay.transitions import Transition
from sparring.nets.layers import Dense

# Each entry's change, and last the reward; all standardised.
Outcomes = Float[Array, "*batch outcomes"]

_LOG_STD_RANGE = (-5.0, 0.5)
_MOST_DEVIATIONS = 1e4  # the first change in what seemed constant is endlessly many


class Guess(NamedTuple):
    mean: Outcomes
    log_std: Outcomes
    ending: Float[Array, "*batch"]  # the logit of termination

    def outcome(self, noise: Outcomes) -> Outcomes:
        return self.mean + jnp.exp(self.log_std) * noise

    def noise_behind(self, outcome: Outcomes) -> Outcomes:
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

    def __call__(self, rows: Float[Array, "rows inputs"]) -> Guess:
        for layer in self.layers[:-1]:
            rows = jax.nn.silu(layer(rows))
        outputs = self.layers[-1](rows)
        mean, spread = jnp.split(outputs[:, 1:], 2, -1)
        low, high = _LOG_STD_RANGE
        return Guess(mean, low + (high - low) * jax.nn.sigmoid(spread + 1), outputs[:, 0])


class Units(NamedTuple):
    """Between a game's numbers and a model's. A seat's label is an input that never changes."""

    role: Role
    normaliser: Normaliser
    changes: Moments

    def inputs(self, obs: Observation, action: Vectors) -> Float[Array, "rows inputs"]:
        seen = self.normaliser(obs)
        parts = [seen[field.name] for field in self.role.observation]
        return jnp.concatenate([*parts, as_played(self.role.action, action)], -1)

    def outcome(self, rows: Transition) -> Outcomes:
        outcome = self.changes.standardised(changes_in(self.role, rows))
        return jnp.clip(outcome, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)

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


def misses(model: Model, units: Units, rows: Transition) -> tuple[Array, Array]:
    """Each row's negative log-likelihood, and its mean squared error."""
    guess, outcome = model(units.inputs(rows.obs, rows.action.continuous)), units.outcome(rows)
    # No observation follows a terminal step.
    known = jnp.broadcast_to(~rows.terminated[:, None], outcome.shape).at[:, -1].set(True)
    surprise = 0.5 * jnp.square(guess.noise_behind(outcome)) + guess.log_std
    ending = optax.sigmoid_binary_cross_entropy(guess.ending, rows.terminated.astype(float))
    error = jnp.mean(known * jnp.square(outcome - guess.mean), -1)
    return jnp.mean(known * surprise, -1) + ending, error
