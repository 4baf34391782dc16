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
from sparring.learners.replay.batches import ReplayBatch, Situation
from sparring.learners.replay.choices import Shares, expected, one_hot, probabilities
from sparring.learners.replay.config import SQUASHED_NETWORK, ModelFreeConfig
from sparring.learners.replay.gaussian import Vectors, as_played, drawn
from sparring.learners.replay.learner import Fitted, ReplayLearner, State, weighted_mean
from sparring.nets.distributions import Distribution
from sparring.nets.layers import Dense
from sparring.nets.trunk import Trunk

_FIRST_TEMPERATURE = 0.05  # in typical rewards
_LOG_TEMPERATURE_RANGE = (-12.0, 4.0)  # a target that cannot be met must not drive it off


class EntropyTargets(Settings):
    """What the temperature is tuned to give."""

    continuous_entropy: float = Field(
        default=-1.0,
        lt=math.log(2),
        description="target entropy of each continuous entry, scaled to [-1, 1]",
    )
    discrete_entropy: float = Field(
        default=0.3,
        ge=0,
        lt=1,
        description="target entropy of discrete choices, as a share of uniform legal play's",
    )


class SACConfig(EntropyTargets, ModelFreeConfig):
    kind: Literal["sac"] = Field(default="sac", description="the algorithm")

    @classmethod
    def defaults(cls, spec: EnvSpec, hosted: bool) -> dict[str, Any]:
        learner: dict[str, float] = {"capacity": cls.capacity_for(spec)}
        network = SQUASHED_NETWORK
        if spec.is_scored:
            learner |= {"lr": 1e-3, "batch": 256, "gradient_steps": 8}
            return {"learner": learner, "network": network, "rollout": {"envs": 128, "length": 8}}
        return {"learner": learner, "network": network, "rollout": {"envs": 8, "length": 4}}


class Critic(eqx.Module):
    """Takes the continuous action, and gives a term for each discrete choice."""

    trunk: Trunk
    head: Dense

    def __call__(self, seen: dict[str, Array], action: Vectors, shares: Shares) -> Array:
        outputs = self.head(self.trunk({**seen, "action": action}))
        return expected(outputs[:, 0], outputs[:, 1:], shares)


class Networks(eqx.Module):
    """If `shared`, the critics read the actor's features, and so help to train its memory."""

    actor: Actor
    critics: tuple[Critic, ...]
    log_temperature: Float[Array, ""]
    shared: bool = eqx.field(static=True)

    @classmethod
    def around(cls, actor: Actor, setup: Setup, key: PRNGKeyArray) -> "Networks":
        network, space = setup.network, setup.role.action
        shared, width = network.shared or network.memory != "none", network.hidden[-1]
        fields = (ObservationField(shape=(width,)),) if shared else setup.role.observation
        fields += (ObservationField(name="action", shape=(len(space.bounds),)),)
        critics = tuple(
            Critic(Trunk(fields, network, keys[0]), Dense(width, 1 + space.choices, keys[1], 0.1))
            for keys in jax.random.split(key, (2, 2))
        )
        return cls(actor, critics, jnp.log(jnp.float32(_FIRST_TEMPERATURE)), shared)

    def values(
        self, at: Situation, features: Features, action: Vectors, shares: Shares
    ) -> list[Float[Array, " rows"]]:
        seen = {"obs": features} if self.shared else at.inputs
        action = as_played(self.actor.space, action)
        return [critic(seen, action, shares) for critic in self.critics]


def targets(online: Networks, target: Networks, rows: ReplayBatch, noise: Vectors) -> Array:
    ahead = rows.ahead
    policy = online.actor.decide(ahead.features(online.actor), ahead.legal)
    action, entropy = drawn(policy, noise)
    values = target.values(ahead, ahead.features(target.actor), action, probabilities(policy))
    soft_value = jnp.minimum(*values) + _temperature(online) * entropy
    return rows.reward + rows.discount * soft_value


def loss(
    online: Networks, target: Networks, rows: ReplayBatch, hyper: Hyper, key: PRNGKeyArray
) -> tuple[Array, tuple[Array, Metrics]]:
    """The critics', the actor's and the temperature's together."""
    space, now, fixed = online.actor.space, rows.now, jax.lax.stop_gradient(online)
    noise, next_noise = jax.random.normal(key, (2, *rows.action.continuous.shape))
    features = now.features(online.actor)

    wanted = targets(fixed, target, rows, next_noise)
    values = online.values(
        now, features, rows.action.continuous, one_hot(space, rows.action.discrete)
    )
    errors = jnp.stack(values) - wanted
    value_loss = weighted_mean(optax.l2_loss(errors).sum(0), rows.weight)

    policy = online.actor.decide(features, now.legal)
    action, entropy = drawn(policy, noise)
    prospects = fixed.values(now, jax.lax.stop_gradient(features), action, probabilities(policy))
    policy_loss = -weighted_mean(
        jnp.minimum(*prospects) + _temperature(fixed) * entropy, rows.weight
    )

    size = len(space.bounds)
    most = Distribution.uniform(space.model_copy(update={"bounds": ()}), now.legal).entropy()
    goal = hyper["discrete_entropy"] * most + hyper["continuous_entropy"] * size
    excess = jax.lax.stop_gradient(weighted_mean(entropy - goal, rows.weight))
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
    def start(self, actor: Actor, key: PRNGKeyArray) -> Fitted:
        return self.unfitted(Networks.around(actor, self.setup, key))

    def actor(self, learnt: Fitted) -> Actor:
        return learnt.networks.actor

    def learn(
        self, state: State, warm: Bool[Array, ""], hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[State, Metrics]:
        fitted, replay, metrics = self.gradient_steps(loss, state.learnt, state, warm, hyper, key)
        return state._replace(learnt=fitted, replay=replay), metrics
