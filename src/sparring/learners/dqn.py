"""Deep Q-learning with double Q (van Hasselt et al. 2016), n-step returns and action masks.

Q = V + A. The actor's head gives A, so a snapshot is a policy whose logits are A / temperature.
"""

from typing import Any, Literal, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray
from pydantic import Field

from sparring.agents.normaliser import Moments
from sparring.agents.policy import Actor, Legal, Memory
from sparring.agents.records import Observation
from sparring.agents.value import Value
from sparring.core.spaces import EnvSpec
from sparring.learners.contract import Hyper, Metrics
from sparring.learners.replay.batches import PolicyInput, ReplayBatch
from sparring.learners.replay.config import ModelFreeConfig
from sparring.learners.replay.discrete import expected, greedy, one_hot, probabilities
from sparring.learners.replay.learner import ReplayLearner, State, TrainState, weighted_mean
from sparring.learners.settings import log_range
from sparring.nets.distributions import Distribution
from sparring.nets.layers import Dense


class DQNConfig(ModelFreeConfig):
    kind: Literal["dqn"] = Field(default="dqn", description="the algorithm")
    epsilon: float = Field(default=0.05, ge=0, le=1, description="final fraction of random moves")
    exploration_share: float = Field(
        default=0.2,
        gt=0,
        le=1,
        description="fraction of training over which exploration decays from 1 to `epsilon`",
    )
    temperature: float = Field(
        default=0.01,
        ge=1e-6,
        description="softmax temperature of saved agents, relative to a typical reward",
    )

    @classmethod
    def defaults(cls, spec: EnvSpec) -> dict[str, Any]:
        learner = {"capacity": cls.capacity_for(spec)}
        if spec.is_scored:
            return {
                "learner": learner
                | {"lr": 2e-3, "epsilon": 0.2, "batch": 256, "gradient_steps": 8},
                "rollout": {"envs": 128, "length": 8},
            }
        return {
            "learner": learner | {"lr": 1e-3, "n_step": 3},
            "network": {"activation": "relu"},
            "rollout": {"envs": 16, "length": 8},
        }

    @classmethod
    def incompatibility(cls, spec: EnvSpec) -> str | None:
        if any(role.action.bounds for role in spec.roles):
            return "it needs discrete actions, and the game has continuous ones"
        return None

    def default_search(self) -> dict[str, Any]:
        return {**super().default_search(), "epsilon": log_range(min(self.epsilon or 0.01, 0.5), 2)}


class QNetwork(eqx.Module):
    actor: Actor
    value: Dense

    def __call__(
        self, at: PolicyInput
    ) -> tuple[Float[Array, " rows"], Float[Array, "rows choices"]]:
        features = at.features(self.actor)
        return self.value(self.actor.shared(features))[:, 0], self.actor.head(features)


class DQNState(NamedTuple):
    fitted: TrainState
    epsilon: Float[Array, ""]
    temperature: Float[Array, ""]


def targets(online: QNetwork, target: QNetwork, rows: ReplayBatch) -> Float[Array, " rows"]:
    """The online network picks the best legal move, and the target network values it."""
    ahead = rows.ahead
    best = greedy(online.actor.distribution(ahead.features(online.actor), ahead.legal))
    return rows.reward + rows.discount * expected(*target(ahead), best)


def loss(
    online: QNetwork, target: QNetwork, rows: ReplayBatch, hyper: Hyper, key: PRNGKeyArray
) -> tuple[Array, tuple[Array, Metrics]]:
    value = expected(*online(rows.now), one_hot(online.actor.space, rows.action.discrete))
    error = value - targets(jax.lax.stop_gradient(online), target, rows)
    total = weighted_mean(optax.l2_loss(error), rows.weight)
    return total, (error, {"value_loss": total, "value": weighted_mean(value, rows.weight > 0)})


def _scale_head(actor: Actor, factor: Float[Array, "*members"]) -> Actor:
    scaled = (actor.head.weight * factor[..., None, None], actor.head.bias * factor[..., None])
    return eqx.tree_at(lambda own: (own.head.weight, own.head.bias), actor, scaled)


class DQN(ReplayLearner):
    Config = DQNConfig

    def init_networks(self, actor: Actor, key: PRNGKeyArray) -> DQNState:
        temperature = jnp.float32(self.config.temperature)
        value = Dense(actor.trunk.width, 1, key, gain=0.1)
        networks = QNetwork(_scale_head(actor, temperature), value)
        return DQNState(self.train_state(networks), jnp.ones(()), temperature)

    def actor(self, learnt: DQNState) -> Actor:
        return _scale_head(learnt.fitted.networks.actor, 1 / learnt.temperature)

    def value(self, learnt: DQNState, unit: Array) -> Value:
        """The best legal move's Q."""
        head = learnt.fitted.networks.value
        return Value(head, unit, jnp.zeros_like(unit), per_logit=learnt.temperature)

    def with_value(self, state: State, value: Value) -> State:
        if value.per_logit is None:
            return state
        networks = QNetwork(state.learnt.fitted.networks.actor, value.head)
        learnt = state.learnt._replace(fitted=self.train_state(networks))
        # With a count of 0, this unit lasts only until the first reward is seen.
        rewards = Moments(jnp.zeros(()), jnp.zeros(1), value.scale[None])
        return state._replace(learnt=learnt, rewards=rewards)

    def act(
        self, state: State, memory: Memory, obs: Observation, legal: Legal
    ) -> tuple[Memory, Distribution, None]:
        """The best legal move; or with probability epsilon, any legal move."""
        space, epsilon = self.role.action, state.learnt.epsilon
        memory, own, _ = state.learnt.fitted.networks.actor(memory, state.normaliser(obs), legal)
        uniform = probabilities(Distribution.uniform(space, legal))
        probs = (1 - epsilon) * greedy(own) + epsilon * uniform
        logits = jnp.log(jnp.maximum(probs, 1e-30))
        return memory, Distribution.masked(space, logits, jnp.zeros(0), legal), None

    def learn(
        self, state: State, warm: Bool[Array, ""], hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[State, Metrics]:
        fitted, replay, metrics = self.gradient_steps(
            loss, state.learnt.fitted, state, warm, hyper, key
        )
        fallen = warm * jnp.minimum(hyper["progress"] / hyper["exploration_share"], 1)
        epsilon = 1 + fallen * (hyper["epsilon"] - 1)
        learnt = DQNState(fitted, epsilon, jnp.float32(hyper["temperature"]))
        return state._replace(learnt=learnt, replay=replay), {**metrics, "epsilon": epsilon}
