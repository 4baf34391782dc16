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

from sparring.agents.policy import Actor, Legal, Memory
from sparring.agents.records import Observation
from sparring.core.spaces import EnvSpec
from sparring.learners.contract import Hyper, Metrics
from sparring.learners.replay.batches import ReplayBatch, Situation
from sparring.learners.replay.choices import expected, likeliest, one_hot, probabilities
from sparring.learners.replay.config import ModelFreeConfig
from sparring.learners.replay.learner import Fitted, ReplayLearner, State, weighted_mean
from sparring.learners.settings import around
from sparring.nets.distributions import Distribution
from sparring.nets.layers import Dense


class DQNConfig(ModelFreeConfig):
    kind: Literal["dqn"] = Field(default="dqn", description="the algorithm")
    epsilon: float = Field(default=0.05, ge=0, le=1, description="share of random moves at the end")
    exploration_share: float = Field(
        default=0.2, gt=0, le=1, description="share of the budget over which `epsilon` falls from 1"
    )
    temperature: float = Field(
        default=0.01, ge=1e-6, description="temperature of sampled play, in typical rewards"
    )

    @classmethod
    def defaults(cls, spec: EnvSpec, hosted: bool) -> dict[str, Any]:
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
    def misfit(cls, spec: EnvSpec) -> str | None:
        if any(role.action.bounds for role in spec.roles):
            return "it needs discrete actions, and the game has continuous ones"
        return None

    def default_search(self) -> dict[str, Any]:
        return {**super().default_search(), "epsilon": around(min(self.epsilon or 0.01, 0.5), 2)}


class QNetwork(eqx.Module):
    actor: Actor
    value: Dense

    def __call__(self, at: Situation) -> tuple[Float[Array, " rows"], Float[Array, "rows choices"]]:
        features = at.features(self.actor)
        return self.value(features)[:, 0], self.actor.head(features)


class Learnt(NamedTuple):
    fitted: Fitted
    epsilon: Float[Array, ""]
    temperature: Float[Array, ""]


def targets(online: QNetwork, target: QNetwork, rows: ReplayBatch) -> Float[Array, " rows"]:
    """The online network picks the best legal move, and the target network values it."""
    ahead = rows.ahead
    best = likeliest(online.actor.decide(ahead.features(online.actor), ahead.legal))
    return rows.reward + rows.discount * expected(*target(ahead), best)


def loss(
    online: QNetwork, target: QNetwork, rows: ReplayBatch, hyper: Hyper, key: PRNGKeyArray
) -> tuple[Array, tuple[Array, Metrics]]:
    value = expected(*online(rows.now), one_hot(online.actor.space, rows.action.discrete))
    error = value - targets(jax.lax.stop_gradient(online), target, rows)
    total = weighted_mean(optax.l2_loss(error), rows.weight)
    return total, (error, {"value_loss": total, "value": weighted_mean(value, rows.weight > 0)})


def _with_head_times(actor: Actor, factor: Float[Array, "*members"]) -> Actor:
    scaled = (actor.head.weight * factor[..., None, None], actor.head.bias * factor[..., None])
    return eqx.tree_at(lambda own: (own.head.weight, own.head.bias), actor, scaled)


class DQN(ReplayLearner):
    def start(self, actor: Actor, key: PRNGKeyArray) -> Learnt:
        temperature = jnp.float32(self.config.temperature)
        value = Dense(self.setup.network.hidden[-1], 1, key, gain=0.1)
        networks = QNetwork(_with_head_times(actor, temperature), value)
        return Learnt(self.unfitted(networks), jnp.ones(()), temperature)

    def actor(self, learnt: Learnt) -> Actor:
        return _with_head_times(learnt.fitted.networks.actor, 1 / learnt.temperature)

    def act(
        self, state: State, memory: Memory, obs: Observation, legal: Legal
    ) -> tuple[Memory, Distribution, None]:
        """The best legal move; or with probability epsilon, any legal move."""
        space, epsilon = self.role.action, state.learnt.epsilon
        memory, own, _ = state.learnt.fitted.networks.actor(memory, state.normaliser(obs), legal)
        aimless = probabilities(Distribution.uniform(space, legal))
        shares = (1 - epsilon) * likeliest(own) + epsilon * aimless
        logits = jnp.log(jnp.maximum(shares, 1e-30))
        return memory, Distribution.masked(space, logits, jnp.zeros(0), legal), None

    def learn(
        self, state: State, warm: Bool[Array, ""], hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[State, Metrics]:
        fitted, replay, metrics = self.gradient_steps(
            loss, state.learnt.fitted, state, warm, hyper, key
        )
        fallen = warm * jnp.minimum(hyper["progress"] / hyper["exploration_share"], 1)
        epsilon = 1 + fallen * (hyper["epsilon"] - 1)
        learnt = Learnt(fitted, epsilon, jnp.float32(hyper["temperature"]))
        return state._replace(learnt=learnt, replay=replay), {**metrics, "epsilon": epsilon}
