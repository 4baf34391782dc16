"""Proximal policy optimisation (Schulman et al. 2017), with action masks."""

import dataclasses
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.agents.normaliser import Axes, Moments, Normaliser
from sparring.agents.policy import Actor, Legal, Memory, Policy
from sparring.agents.records import NOBODY, Decisions, Movers, Observation, Trajectory
from sparring.agents.rows import merge_axes, split_axis
from sparring.core.spaces import Role
from sparring.learners.config import PPOConfig
from sparring.learners.contract import Hyper, Metrics, Setup
from sparring.learners.minibatches import fold_minibatches
from sparring.learners.optimisers import descend, make_optimiser
from sparring.learners.returns import Values, advantages
from sparring.nets.config import NetworkConfig
from sparring.nets.distributions import Distribution
from sparring.nets.layers import Dense
from sparring.nets.trunk import Inputs, Trunk

_METRICS = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction")


class Critic(eqx.Module):
    """One value a reward signal, in units of the returns' spread."""

    trunk: Trunk | None  # None: read the actor's features
    head: Dense

    def __call__(self, inputs: Inputs, features: Array) -> Float[Array, "rows signals"]:
        return self.head(features if self.trunk is None else self.trunk(inputs))


class PPOState(NamedTuple):
    policy: Policy
    critic: Critic
    returns: Moments
    optimiser: Any


class Sample(NamedTuple):
    decisions: Decisions
    advantage: Float[Array, " rows"]
    target: Float[Array, "rows signals"]


def loss(
    networks: tuple[Actor, Critic],
    normaliser: Normaliser,
    sample: Sample,
    weights: Float[Array, " rows"],
    hyper: Hyper,
) -> tuple[Array, Metrics]:
    actor, critic = networks
    played = sample.decisions
    inputs = normaliser(played.movers.obs)
    _, distribution, features = actor(played.memory, inputs, played.movers.legal)

    # An opponent's move, used as padding, can have a ratio that overflows.
    log_ratio = jnp.where(weights > 0, distribution.log_prob(played.action) - played.log_prob, 0)
    ratio = jnp.exp(jnp.minimum(log_ratio, 20))
    clipped = jnp.clip(ratio, 1 - hyper["clip"], 1 + hyper["clip"])
    by_row = {
        "policy_loss": -jnp.minimum(ratio * sample.advantage, clipped * sample.advantage),
        "value_loss": 0.5 * jnp.square(critic(inputs, features) - sample.target).sum(-1),
        "entropy": distribution.entropy(),
        "kl": ratio - 1 - log_ratio,
        "clip_fraction": ratio != clipped,
    }
    means = {name: jnp.sum(weights * values) for name, values in by_row.items()}
    total = (
        hyper["actor_weight"] * means["policy_loss"]
        + hyper["critic_weight"] * means["value_loss"]
        - _annealed(hyper, "entropy_weight", "final_entropy_share") * means["entropy"]
    )
    return total, means


def _annealed(hyper: Hyper, setting: str, final_share: str) -> Array:
    return hyper[setting] * (1 + hyper["progress"] * (hyper[final_share] - 1))


@dataclasses.dataclass(frozen=True)
class PPO:
    config: PPOConfig
    network: NetworkConfig
    role: Role
    signals: int
    rollout_length: int
    axes: Axes = ()

    def init(self, policy: Policy, key: PRNGKeyArray) -> PPOState:
        trunk_key, head_key = jax.random.split(key)
        critic = Critic(
            None if self.network.shared else Trunk(self.role.observation, self.network, trunk_key),
            Dense(self.network.hidden[-1], self.signals, head_key, gain=0.1),
        )
        optimiser = make_optimiser(self.config.optimiser).init((policy.actor, critic))
        return PPOState(policy, critic, Moments.empty(self.signals), optimiser)

    def policy(self, state: PPOState) -> Policy:
        return state.policy

    def inherit(self, state: PPOState, parent: PPOState) -> PPOState:
        return parent

    def act(
        self, state: PPOState, memory: Memory, obs: Observation, legal: Legal
    ) -> tuple[Memory, Distribution, Float[Array, "rows signals"]]:
        """The notes are the values, which cost nothing here when the trunk is shared."""
        inputs = state.policy.normaliser(obs)
        memory, distribution, features = state.policy.actor(memory, inputs, legal)
        values = state.critic(inputs, features) * state.returns.scale + state.returns.mean
        return memory, distribution, values

    def update(
        self, state: PPOState, trajectory: Trajectory, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[PPOState, Metrics]:
        rows, used, returns = self._samples(state, trajectory, hyper)
        optimiser = make_optimiser(self.config.optimiser)
        lr = _annealed(hyper, "lr", "final_lr_share")

        def step(carry: tuple, sample: Sample, weights: Array) -> tuple:
            networks, optimiser_state, totals, steps = carry
            gradients, metrics = jax.grad(loss, has_aux=True)(
                networks, state.policy.normaliser, sample, weights, hyper
            )
            gradients = jax.lax.psum(gradients, self.axes)
            stepped = descend(
                optimiser, networks, optimiser_state, gradients, lr, hyper["max_grad_norm"]
            )
            return *stepped, jax.tree.map(jnp.add, totals, metrics), steps + 1

        _, envs, movers = trajectory.decisions.trainable.shape
        totals = dict.fromkeys(_METRICS, jnp.zeros(()))
        (actor, critic), optimiser_state, totals, steps = fold_minibatches(
            step,
            ((state.policy.actor, state.critic), state.optimiser, totals, 0),
            rows,
            used,
            key,
            epochs=self.config.epochs,
            most=self.config.minibatches,
            size=-(-self.rollout_length * envs * movers // self.config.minibatches),
            axes=self.axes,
        )
        # Only now, so that the first minibatch saw what the rollout saw.
        normaliser = state.policy.normaliser.including(rows.decisions.movers.obs, used, self.axes)
        metrics = {name: total / jnp.maximum(steps, 1) for name, total in totals.items()}
        state = PPOState(Policy(normaliser, actor), critic, returns, optimiser_state)
        return state, {**metrics, "lr": lr / jax.lax.psum(1, self.axes)}

    def _samples(
        self, state: PPOState, trajectory: Trajectory, hyper: Hyper
    ) -> tuple[Sample, Array, Moments]:
        """Flat rows with standardised advantages and targets, and which of them to train on."""
        decisions = trajectory.decisions
        advantage, known = advantages(
            trajectory,
            decisions.notes,
            self._final_values(state, trajectory),
            hyper["discount"],
            hyper["gae_lambda"],
        )
        decisions, advantage, used = merge_axes(
            (decisions, advantage, known & decisions.trainable), 3
        )
        target = advantage + decisions.notes
        returns = state.returns.including(target, used, self.axes)
        advantage = advantage.sum(-1, keepdims=True)
        spread = Moments.empty(1).including(advantage, used, self.axes)
        advantage = ((advantage - spread.mean) / spread.scale)[:, 0]
        return Sample(decisions, advantage, (target - returns.mean) / returns.scale), used, returns

    def _final_values(self, state: PPOState, trajectory: Trajectory) -> Values | None:
        if trajectory.final is None:
            return None

        def values(step: tuple[Movers, Memory]) -> Array:
            final, memory = merge_axes(step)
            return split_axis(
                self.act(state, memory, final.obs, final.legal)[2], step[0].seat.shape
            )

        def values_if_truncated(step: tuple[Movers, Memory]) -> Array:
            zeros = jnp.zeros_like(trajectory.decisions.notes[0])
            return jax.lax.cond(jnp.any(step[0].seat != NOBODY), values, lambda _: zeros, step)

        return jax.lax.map(values_if_truncated, (trajectory.final, trajectory.final_memory))


def make(setup: Setup) -> PPO:
    signals = len(setup.spec.signals)
    return PPO(setup.config, setup.network, setup.role, signals, setup.rollout_length, setup.axes)
