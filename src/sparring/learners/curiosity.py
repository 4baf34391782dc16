"""Random network distillation (Burda et al. 2019): prediction error as a novelty reward."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.agents.normaliser import Axes, Moments, Normaliser
from sparring.agents.records import NOBODY, Trajectory
from sparring.agents.rows import merge_axes, split_axis, to_seats
from sparring.core.spaces import Role
from sparring.learners.minibatches import fold_minibatches
from sparring.learners.optimisers import apply_gradients, make_optimiser
from sparring.nets.config import NetworkConfig
from sparring.nets.trunk import FeedForward

_HIDDEN, _OUTPUTS = (64, 64), 16
_LR, _MINIBATCHES = 1e-3, 8
_ADAM = make_optimiser("adam")
_LONGEST_HORIZON = 100  # decisions


class Curiosity(NamedTuple):
    target: FeedForward  # never trained
    predictor: FeedForward
    errors: Moments
    optimiser: Any

    @classmethod
    def fresh(cls, role: Role, network: NetworkConfig, key: PRNGKeyArray) -> "Curiosity":
        small = network.model_copy(update={"hidden": _HIDDEN, "activation": "relu"})
        target, predictor = (
            FeedForward(role.observation, small, _OUTPUTS, trunk_key, head_key, gain=1.0)
            for trunk_key, head_key in map(jax.random.split, jax.random.split(key))
        )
        return cls(target, predictor, Moments.empty(1), _ADAM.init(predictor))

    def observe(
        self,
        normaliser: Normaliser,
        trajectory: Trajectory,
        discount: Float[Array, ""],
        key: PRNGKeyArray,
        axes: Axes = (),
    ) -> tuple["Curiosity", Float[Array, "time envs seats 1"]]:
        """Compute a trajectory's novelty rewards, then train the predictor on it."""
        decisions = trajectory.decisions
        obs, used = merge_axes((decisions.movers.obs, decisions.trainable), 3)
        target = self.target(normaliser(obs))

        def error(predictor: FeedForward, obs: Any, target: Array) -> Float[Array, "rows 1"]:
            return jnp.square(predictor(normaliser(obs)) - target).mean(-1, keepdims=True)

        def step(carry: tuple, rows: tuple, weights: Array) -> tuple:
            predictor, state = carry
            gradients = jax.grad(lambda net: weights @ error(net, *rows)[:, 0])(predictor)
            gradients = jax.lax.psum(gradients, axes)
            return apply_gradients(_ADAM, predictor, state, gradients, jnp.array(_LR), jnp.ones(()))

        found = error(self.predictor, obs, target)
        errors = self.errors.including(found, used, axes)
        # So that a future full of typical errors is worth about 1, whatever the discount.
        novelty = found / (errors.mean + 1e-8) * jnp.maximum(1 - discount, 1 / _LONGEST_HORIZON)
        predictor, optimiser = fold_minibatches(
            step,
            (self.predictor, self.optimiser),
            (obs, target),
            used,
            key,
            epochs=1,
            max_batches=_MINIBATCHES,
            size=-(-len(used) // _MINIBATCHES),
            axes=axes,
        )
        reward = novelty_rewards(trajectory, split_axis(novelty, decisions.trainable.shape))
        return Curiosity(self.target, predictor, errors, optimiser), reward


def novelty_rewards(
    trajectory: Trajectory, novelty: Float[Array, "time envs movers 1"]
) -> Float[Array, "time envs seats 1"]:
    """Reward each observation one step early, so that the move that led to it gets the credit."""
    ended = (trajectory.terminated | trajectory.truncated)[:-1, :, None]
    seat = jnp.where(ended, NOBODY, trajectory.decisions.movers.seat[1:])
    nothing = jnp.zeros_like(trajectory.reward[..., :1])
    return nothing.at[:-1].set(jax.vmap(to_seats)(seat, novelty[1:], nothing[1:]))
