"""A whole learner: learner.kind=examples/own_parts/reinforce.py:Reinforce"""

import dataclasses

import jax
import jax.numpy as jnp
import optax

from sparring.learners import Learner, advantages

ADAM = optax.scale_by_adam()


class Reinforce(Learner):
    class Config(Learner.Config):
        lr: float = 1e-3
        discount: float = 0.99

    def init(self, policy, key):
        return policy, ADAM.init(policy.actor)

    def policy(self, state):
        return state[0]

    def update(self, state, trajectory, hyper, key):
        (policy, optimiser), axes = state, self.setup.axes
        # With no critic, an advantage is the return.
        zeros = jnp.zeros((*trajectory.decisions.trainable.shape, trajectory.reward.shape[-1]))
        returns, known = advantages(trajectory, zeros, zeros, hyper["discount"], gae_lambda=1.0)
        # From (time, envs, movers, ...) to one row for each move.
        moves, returns, known = jax.tree.map(
            lambda array: jax.lax.collapse(array, 0, 3), (trajectory.decisions, returns, known)
        )
        used = known & moves.trainable
        weights = used / jnp.maximum(jax.lax.psum(used.sum(), axes), 1)

        def loss(actor):
            changed = dataclasses.replace(policy, actor=actor)
            _, distribution = changed(moves.memory, moves.movers.obs, moves.movers.legal)
            scores = returns[:, 0] * distribution.log_prob(moves.action)
            return -jnp.sum(weights * jnp.where(used, scores, 0))

        value, gradients = jax.value_and_grad(loss)(policy.actor)
        direction, optimiser = ADAM.update(jax.lax.psum(gradients, axes), optimiser)
        policy = dataclasses.replace(
            policy,
            actor=optax.tree.add_scale(policy.actor, -hyper["lr"], direction),
            normaliser=policy.normaliser.including(moves.movers.obs, used, axes),
        )
        return (policy, optimiser), {"policy_loss": value}
