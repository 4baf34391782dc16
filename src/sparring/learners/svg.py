"""Stochastic value gradients (Heess et al. 2015).

A real trajectory is reparameterised as a function of the policy, by inferring the noise of each
action and each step. That reproduces it exactly, so only the model's derivatives matter.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray
from pydantic import Field

from sparring.agents.policy import Actor
from sparring.agents.records import Observation
from sparring.agents.rows import merge_axes, split_axis, where_rows
from sparring.agents.value import Value
from sparring.core.spaces import EnvSpec
from sparring.learners.contract import Hyper, Metrics
from sparring.learners.replay.batches import Scaling
from sparring.learners.replay.config import SQUASHED_NETWORK
from sparring.learners.replay.dynamics import ModelScaler, Prediction
from sparring.learners.replay.gaussian import Vectors, infer_noise, kl_divergence, reparameterise
from sparring.learners.replay.learner import State, TrainState, repeat, weighted_mean
from sparring.learners.replay.model_based import Ensemble, ModelConfig, ModelLearner
from sparring.learners.replay.transitions import Transition
from sparring.learners.settings import log_range
from sparring.nets.distributions import Distribution, draw_flat
from sparring.nets.trunk import FeedForward, Inputs

_KL_SLACK = 1.5  # the weight changes by this factor, when the KL is this far from its target
_KL_WEIGHT_RANGE = (1e-3, 1e4)


class SVGConfig(ModelConfig):
    kind: Literal["svg"] = Field(default="svg", description="the algorithm")
    horizon: int = Field(
        default=8,
        ge=1,
        le=10_000,
        description="steps that the policy gradient is backpropagated through",
    )
    policy_lr: float = Field(default=1e-3, ge=0, description="the policy's learning rate")
    policy_steps: int = Field(
        default=4, ge=1, le=10**6, description="policy gradient steps after each rollout"
    )
    paths: int = Field(
        default=64, ge=1, le=2**20, description="trajectories in each policy gradient step"
    )
    kl_target: float = Field(
        default=0.02, gt=0, description="target KL divergence of each policy update"
    )
    entropy_weight: float = Field(
        default=0.02, ge=0, description="entropy bonus, relative to a typical reward"
    )

    @classmethod
    def defaults(cls, spec: EnvSpec) -> dict[str, Any]:
        return {
            "learner": {"capacity": cls.capacity_for(spec)},
            "network": SQUASHED_NETWORK,
            "rollout": {"envs": 8, "length": 32},
        }

    def default_search(self) -> dict[str, Any]:
        own = {
            "policy_lr": log_range(self.policy_lr or 1e-3, 3),
            "kl_target": log_range(self.kl_target, 3),
        }
        return super().default_search() | own

    def rows_per_step(self, rollout_rows: int) -> float:
        return 4 * max(self.batch, self.paths * self.horizon)


class WorldModel(NamedTuple):
    model: Callable[[Array], Prediction]
    scaler: ModelScaler
    value: Callable[[Inputs], Float[Array, "rows 1"]]
    scaling: Scaling

    def distribution(self, actor: Actor, obs: Observation) -> Distribution:
        features = actor.trunk(self.scaling.normaliser(obs))
        return actor.distribution(features, jnp.zeros((len(features), 0), bool))


class Segments(NamedTuple):
    """Real steps, [time, segments], with their inferred noise."""

    rows: Transition
    real: Bool[Array, "time segments"]  # False for padding
    action_noise: Vectors
    step_noise: Vectors

    @classmethod
    def infer(cls, rows: Transition, real: Array, actor: Actor, world: WorldModel) -> "Segments":
        flat = merge_axes(rows)
        action = flat.action.continuous
        prediction = world.model(world.scaler.inputs(flat.obs, action))
        noises = (
            infer_noise(world.distribution(actor, flat.obs), action),
            prediction.infer_noise(world.scaler.outcome(flat)),
        )
        return cls(rows, real, *split_axis(noises, real.shape))


def returns(
    actor: Actor, segments: Segments, world: WorldModel, entropy_weight: Any = 0.0
) -> Array:
    """The return of `actor` under the same noise, bootstrapped at the end of each segment."""

    def step(carry: tuple, now: Segments) -> tuple[tuple, None]:
        obs, total, discount = carry
        action, entropy = reparameterise(world.distribution(actor, obs), now.action_noise)
        outcome = world.model(world.scaler.inputs(obs, action)).outcome(now.step_noise)
        following, reward = world.scaler.after(obs, outcome)
        total += discount * (reward / world.scaling.reward_scale + entropy_weight * entropy)
        discount *= jnp.where(now.rows.terminated, 0, world.scaling.discount)
        return where_rows(now.real, (following, total, discount), carry), None

    first = jax.tree.map(lambda leaf: leaf[0], segments.rows.obs)
    zeros = jnp.zeros(segments.real.shape[1])
    (obs, total, discount), _ = jax.lax.scan(step, (first, zeros, zeros + 1), segments)
    return total + discount * world.value(world.scaling.normaliser(obs))[:, 0]


def adapt_kl_weight(weight: Array, kl: Array, target: Array) -> Array:
    direction = 1.0 * (kl > _KL_SLACK * target) - (kl < target / _KL_SLACK)
    return jnp.clip(weight * _KL_SLACK**direction, *_KL_WEIGHT_RANGE)


class SVGState(NamedTuple):
    policy: TrainState
    value: TrainState
    ensemble: Ensemble  # of one
    kl_weight: Float[Array, ""]


class SVG(ModelLearner):
    Config = SVGConfig

    def init_networks(self, actor: Actor, key: PRNGKeyArray) -> SVGState:
        trunk_key, head_key, model_key = jax.random.split(key, 3)
        value = FeedForward(self.role.observation, self.setup.network, 1, trunk_key, head_key)
        policy = self.train_state(actor, with_target=False)
        return SVGState(
            policy, self.train_state(value), self.init_ensemble(1, model_key), jnp.ones(())
        )

    def actor(self, learnt: SVGState) -> Actor:
        return learnt.policy.networks

    def value(self, learnt: SVGState, unit: Array) -> Value:
        network = learnt.value.networks
        return Value(network.head, unit, jnp.zeros_like(unit), network.trunk)

    def learn(
        self, state: State, warm: Bool[Array, ""], hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[State, Metrics]:
        model_key, value_key, policy_key = jax.random.split(key, 3)
        ensemble, scaler, metrics = self.fit_ensemble(
            state.learnt.ensemble, state, warm, hyper, model_key
        )
        model = jax.tree.map(lambda leaf: leaf[0], ensemble.fitted.networks)
        world = WorldModel(model, scaler, state.learnt.value.target, state.scaling(hyper))
        value, value_metrics = self._fit_value(state, world, warm, hyper, value_key)
        world = world._replace(value=value.networks)
        policy, policy_metrics = self._fit_policy(state, world, warm, hyper, policy_key)
        weight = state.learnt.kl_weight
        weight = jnp.where(
            warm, adapt_kl_weight(weight, policy_metrics["kl"], hyper["kl_target"]), weight
        )
        state = state._replace(learnt=SVGState(policy, value, ensemble, weight))
        return state, {**metrics, **value_metrics, **policy_metrics, "kl_weight": weight}

    def _fit_value(
        self, state: State, world: WorldModel, warm: Array, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[TrainState, Metrics]:
        """Each old step is replayed with an action from the current policy, so needs no weight."""
        ring, actor = state.replay.ring, self.actor(state.learnt)

        def step(fitted: TrainState, key: PRNGKeyArray) -> tuple[TrainState, Metrics]:
            draw_key, noise_key = jax.random.split(key)
            serial, weight = ring.draw(self.per_device(self.config.batch), draw_key)
            segments = Segments.infer(ring.read(serial[None]), weight[None] > 0, actor, world)
            noise = draw_flat(jax.random.normal, noise_key, segments.action_noise.shape)
            target_world = world._replace(value=fitted.target)
            td_target = returns(actor, segments._replace(action_noise=noise), target_world)
            inputs = state.normaliser(merge_axes(segments.rows.obs))

            def loss(value: FeedForward) -> tuple[Array, Metrics]:
                mean = weighted_mean(optax.l2_loss(value(inputs)[:, 0], td_target), weight)
                return mean, {"value_loss": mean}

            return self.gradient_step(fitted, loss, hyper)

        return repeat(step, state.learnt.value, warm * self.config.gradient_steps, key)

    def _fit_policy(
        self, state: State, world: WorldModel, warm: Array, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[TrainState, Metrics]:
        """Gradient steps on segments that start in the last rollout."""
        config, ring, old = self.config, state.replay.ring, self.actor(state.learnt)
        recent = self.rollout_steps * self.setup.spec.movers(self.role)
        count, has_rows = self.per_device(config.paths), ring.size > 0

        def kl_from_old(actor: Actor, obs: Observation) -> Array:
            kl = kl_divergence(world.distribution(old, obs), world.distribution(actor, obs))
            return has_rows * kl.mean()

        def step(fitted: TrainState, key: PRNGKeyArray) -> tuple[TrainState, Metrics]:
            serial, real = ring.follow(ring.draw_newest(count, recent, key), config.horizon)
            segments = Segments.infer(ring.read(serial), real, old, world)

            def loss(actor: Actor) -> tuple[Array, Metrics]:
                gain = has_rows * returns(actor, segments, world, hyper["entropy_weight"]).mean()
                penalty = state.learnt.kl_weight * kl_from_old(actor, ring.read(serial[0]).obs)
                return penalty - gain, {"policy_loss": -gain}

            return self.gradient_step(fitted, loss, hyper, "policy_lr")

        steps_key, check_key = jax.random.split(key)
        fitted, metrics = repeat(step, state.learnt.policy, warm * config.policy_steps, steps_key)
        kl = kl_from_old(fitted.networks, ring.read(ring.draw_newest(count, recent, check_key)).obs)
        return fitted, {**metrics, "kl": jax.lax.pmean(kl, self.setup.axes)}
