"""Soft actor-critic (Haarnoja et al. 2018), for continuous actions, discrete ones, or both.

Expectations are exact over discrete branches, and taken at one draw of the continuous part.
"""

import math
from typing import Any, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray
from pydantic import Field

from sparring.agents.policy import Actor, Features
from sparring.core.settings import Settings
from sparring.core.spaces import EnvSpec, ObservationField
from sparring.learners.contract import Hyper, Metrics, Setup
from sparring.learners.replay.batches import PolicyInput, ReplayBatch
from sparring.learners.replay.config import SQUASHED_NETWORK, ModelFreeConfig
from sparring.learners.replay.discrete import ChoiceProbs, expected, one_hot, probabilities
from sparring.learners.replay.gaussian import Vectors, clip_to_bounds, reparameterise
from sparring.learners.replay.learner import ReplayLearner, State, TrainState, weighted_mean
from sparring.nets.distributions import Distribution, draw_flat
from sparring.nets.own import OwnTrunk
from sparring.nets.trunk import FeedForward, Inputs

_INITIAL_TEMPERATURE = 0.05  # in typical rewards
_LOG_TEMPERATURE_RANGE = (-12.0, 4.0)  # or an unreachable target would make it diverge


class EntropyTargets(Settings):
    """The entropy that the temperature is tuned to reach."""

    continuous_entropy: float = Field(
        default=-1.0,
        lt=math.log(2),
        description="target entropy per continuous action dimension, scaled to [-1, 1]",
    )
    discrete_entropy: float = Field(
        default=0.3,
        ge=0,
        lt=1,
        description="target entropy of discrete actions, as a fraction of the maximum",
    )


class SACConfig(EntropyTargets, ModelFreeConfig):
    kind: Literal["sac"] = Field(default="sac", description="the algorithm")

    @classmethod
    def defaults(cls, spec: EnvSpec) -> dict[str, Any]:
        learner: dict[str, float] = {"capacity": cls.capacity_for(spec)}
        network = SQUASHED_NETWORK
        if spec.is_scored:
            learner |= {"lr": 1e-3, "batch": 256, "gradient_steps": 8}
            return {"learner": learner, "network": network, "rollout": {"envs": 128, "length": 8}}
        return {"learner": learner, "network": network, "rollout": {"envs": 8, "length": 4}}


class OwnCritic(eqx.Module):
    """A user's network takes only the observation, so dense layers after it take the action."""

    trunk: OwnTrunk
    rest: FeedForward

    def __call__(self, inputs: Inputs) -> Float[Array, "rows outputs"]:
        return self.rest({"obs": self.trunk(inputs), "action": inputs["action"]})


class Networks(eqx.Module):
    """If `shared`, the critics read the actor's features, and so help to train its memory."""

    actor: Actor
    critics: tuple[FeedForward | OwnCritic, ...]  # outputs: a state value, then a term a choice
    log_temperature: Float[Array, ""]
    shared: bool = eqx.field(static=True)

    @classmethod
    def create(cls, actor: Actor, setup: Setup, key: PRNGKeyArray) -> "Networks":
        network, space = setup.network, setup.role.action
        shared = network.shared or network.memory != "none"
        features = (ObservationField(shape=(actor.trunk.width,)),)
        fields = features if shared or network.is_own else setup.role.observation
        fields += (ObservationField(name="action", shape=(len(space.bounds),)),)
        flat = {"kind": "mlp", "symmetries": ()}
        dense = network.model_copy(update=flat) if shared or network.is_own else network

        def critic(trunk_key: PRNGKeyArray, head_key: PRNGKeyArray) -> FeedForward | OwnCritic:
            rest = FeedForward(fields, dense, 1 + space.choices, trunk_key, head_key)
            if shared or not network.is_own:
                return rest
            own_key = jax.random.fold_in(head_key, 1)
            return OwnCritic(OwnTrunk(setup.role.observation, network, own_key), rest)

        critics = tuple(critic(*keys) for keys in jax.random.split(key, (2, 2)))
        return cls(actor, critics, jnp.log(jnp.float32(_INITIAL_TEMPERATURE)), shared)

    def values(
        self, at: PolicyInput, features: Features, action: Vectors, probs: ChoiceProbs
    ) -> list[Float[Array, " rows"]]:
        inputs = {"obs": self.actor.shared(features)} if self.shared else at.inputs
        inputs = {**inputs, "action": clip_to_bounds(self.actor.space, action)}
        outputs = (critic(inputs) for critic in self.critics)
        return [expected(each[:, 0], each[:, 1:], probs) for each in outputs]


def targets(online: Networks, target: Networks, rows: ReplayBatch, noise: Vectors) -> Array:
    ahead = rows.ahead
    policy = online.actor.distribution(ahead.features(online.actor), ahead.legal)
    action, entropy = reparameterise(policy, noise)
    values = target.values(ahead, ahead.features(target.actor), action, probabilities(policy))
    soft_value = jnp.minimum(*values) + _temperature(online) * entropy
    return rows.reward + rows.discount * soft_value


def loss(
    online: Networks, target: Networks, rows: ReplayBatch, hyper: Hyper, key: PRNGKeyArray
) -> tuple[Array, tuple[Array, Metrics]]:
    """The sum of the critic, actor and temperature losses."""
    space, now, fixed = online.actor.space, rows.now, jax.lax.stop_gradient(online)
    noise, next_noise = draw_flat(jax.random.normal, key, (2, *rows.action.continuous.shape))
    features = now.features(online.actor)

    td_target = targets(fixed, target, rows, next_noise)
    values = online.values(
        now, features, rows.action.continuous, one_hot(space, rows.action.discrete)
    )
    errors = jnp.stack(values) - td_target
    value_loss = weighted_mean(optax.l2_loss(errors).sum(0), rows.weight)

    policy = online.actor.distribution(features, now.legal)
    action, entropy = reparameterise(policy, noise)
    q_values = fixed.values(now, jax.lax.stop_gradient(features), action, probabilities(policy))
    policy_loss = -weighted_mean(
        jnp.minimum(*q_values) + _temperature(fixed) * entropy, rows.weight
    )

    size = len(space.bounds)
    max_entropy = Distribution.uniform(space.model_copy(update={"bounds": ()}), now.legal).entropy()
    target_entropy = hyper["discrete_entropy"] * max_entropy + hyper["continuous_entropy"] * size
    excess = jax.lax.stop_gradient(weighted_mean(entropy - target_entropy, rows.weight))
    lowest, highest = _LOG_TEMPERATURE_RANGE
    may_move = jnp.where(
        excess > 0, fixed.log_temperature > lowest, fixed.log_temperature < highest
    )
    total = value_loss + policy_loss + online.log_temperature * excess * may_move
    metrics = {
        "value_loss": value_loss,
        "policy_loss": policy_loss,
        "entropy": weighted_mean(entropy, rows.weight > 0),
        "temperature": _temperature(fixed),
    }
    return total, (jnp.abs(errors).mean(0), metrics)


def _temperature(networks: Networks) -> Array:
    return jnp.exp(networks.log_temperature)


class SAC(ReplayLearner):
    Config = SACConfig

    def init_networks(self, actor: Actor, key: PRNGKeyArray) -> TrainState:
        return self.train_state(Networks.create(actor, self.setup, key))

    def actor(self, learnt: TrainState) -> Actor:
        return learnt.networks.actor

    def learn(
        self, state: State, warm: Bool[Array, ""], hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[State, Metrics]:
        fitted, replay, metrics = self.gradient_steps(loss, state.learnt, state, warm, hyper, key)
        return state._replace(learnt=fitted, replay=replay), metrics
