"""Random network distillation (Burda et al. 2019): what a network cannot yet predict is new."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.agents.normaliser import Axes, Moments, Normaliser
from sparring.agents.records import NOBODY, Trajectory
from sparring.agents.rows import merge_axes, split_axis, to_seats
from sparring.core.spaces import Role
from sparring.learners.minibatches import fold_minibatches
from sparring.learners.optimisers import descend, make_optimiser
from sparring.nets.config import NetworkConfig
from sparring.nets.layers import Dense
from sparring.nets.trunk import Inputs, Trunk

_HIDDEN, _OUTPUTS = (64, 64), 16
_LR, _MINIBATCHES = 1e-3, 8
_ADAM = make_optimiser("adam")
_LONGEST_HORIZON = 100  # decisions


class Embedding(eqx.Module):
    trunk: Trunk
    head: Dense

    def __init__(self, role: Role, network: NetworkConfig, key: PRNGKeyArray) -> None:
        trunk_key, head_key = jax.random.split(key)
        small = network.model_copy(update={"hidden": _HIDDEN, "activation": "relu"})
        self.trunk = Trunk(role.observation, small, trunk_key)
        self.head = Dense(_HIDDEN[-1], _OUTPUTS, head_key)

    def __call__(self, inputs: Inputs) -> Float[Array, "rows outputs"]:
        return self.head(self.trunk(inputs))


class Curiosity(NamedTuple):
    target: Embedding  # never trained
    predictor: Embedding
    errors: Moments
    optimiser: Any

    @classmethod
    def fresh(cls, role: Role, network: NetworkConfig, key: PRNGKeyArray) -> "Curiosity":
        target, predictor = (Embedding(role, network, each) for each in jax.random.split(key))
        return cls(target, predictor, Moments.empty(1), _ADAM.init(predictor))

    def observe(
        self,
        normaliser: Normaliser,
        trajectory: Trajectory,
        discount: Float[Array, ""],
        key: PRNGKeyArray,
        axes: Axes = (),
    ) -> tuple["Curiosity", Float[Array, "time envs seats 1"]]:
        """Reward what was new in a trajectory, and then learn it."""
        decisions = trajectory.decisions
        obs, used = merge_axes((decisions.movers.obs, decisions.trainable), 3)
        wanted = self.target(normaliser(obs))

        def error(predictor: Embedding, obs: Any, wanted: Array) -> Float[Array, "rows 1"]:
            return jnp.square(predictor(normaliser(obs)) - wanted).mean(-1, keepdims=True)

        def step(carry: tuple, rows: tuple, weights: Array) -> tuple:
            predictor, state = carry
            gradients = jax.grad(lambda net: weights @ error(net, *rows)[:, 0])(predictor)
            gradients = jax.lax.psum(gradients, axes)
            return descend(_ADAM, predictor, state, gradients, jnp.array(_LR), jnp.ones(()))

        found = error(self.predictor, obs, wanted)
        errors = self.errors.including(found, used, axes)
        # So that a future full of typical errors is worth about 1, whatever the discount.
        novelty = found / (errors.mean + 1e-8) * jnp.maximum(1 - discount, 1 / _LONGEST_HORIZON)
        predictor, optimiser = fold_minibatches(
            step,
            (self.predictor, self.optimiser),
            (obs, wanted),
            used,
            key,
            epochs=1,
            most=_MINIBATCHES,
            size=-(-len(used) // _MINIBATCHES),
            axes=axes,
        )
        reward = paid_on_arrival(trajectory, split_axis(novelty, decisions.trainable.shape))
        return Curiosity(self.target, predictor, errors, optimiser), reward


def paid_on_arrival(
    trajectory: Trajectory, novelty: Float[Array, "time envs movers 1"]
) -> Float[Array, "time envs seats 1"]:
    """Pay for an observation one step before it, so that the seat's last decision is credited."""
    ended = (trajectory.terminated | trajectory.truncated)[:-1, :, None]
    seat = jnp.where(ended, NOBODY, trajectory.decisions.movers.seat[1:])
    nothing = jnp.zeros_like(trajectory.reward[..., :1])
    return nothing.at[:-1].set(jax.vmap(to_seats)(seat, novelty[1:], nothing[1:]))
