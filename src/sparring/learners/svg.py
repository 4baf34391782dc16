"""Stochastic value gradients (Heess et al. 2015).

A real trajectory is retold as a function of the policy: each action and each step keeps the noise
that it must have had. The retelling is exact, so the model lends only its derivatives.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray
from pydantic import Field

from sparring.agents.policy import Actor
from sparring.agents.records import Observation
from sparring.agents.rows import merge_axes, split_axis, where_rows
from sparring.core.spaces import EnvSpec
from sparring.learners.contract import Hyper, Metrics
from sparring.learners.replay.batches import View
from sparring.learners.replay.config import SQUASHED_NETWORK
from sparring.learners.replay.dynamics import Guess, Units
from sparring.learners.replay.gaussian import Vectors, divergence, drawn, noise_behind
from sparring.learners.replay.learner import Fitted, State, repeat, weighted_mean
from sparring.learners.replay.modelling import Ensemble, ModelConfig, ModelLearner
from sparring.learners.replay.transitions import Transition
from sparring.learners.settings import around
from sparring.nets.distributions import Distribution
from sparring.nets.layers import Dense
from sparring.nets.trunk import Inputs, Trunk

_KL_SLACK = 1.5  # the weight changes by this factor, when the KL is this far from its target
_KL_WEIGHT_RANGE = (1e-3, 1e4)


class SVGConfig(ModelConfig):
    kind: Literal["svg"] = Field(default="svg", description="the algorithm")
    horizon: int = Field(
        default=8, ge=1, le=10_000, description="real steps that the gradient passes through"
    )
    policy_lr: float = Field(default=1e-3, ge=0, description="the policy's learning rate")
    policy_steps: int = Field(
        default=4, ge=1, le=10**6, description="the policy's gradient steps after each rollout"
    )
    paths: int = Field(default=64, ge=1, le=2**20, description="trajectories in each of them")
    kl_target: float = Field(
        default=0.02, gt=0, description="the KL divergence that an update aims at"
    )
    entropy_weight: float = Field(
        default=0.02, ge=0, description="entropy bonus, in typical rewards"
    )

    @classmethod
    def defaults(cls, spec: EnvSpec, hosted: bool) -> dict[str, Any]:
        return {
            "learner": {"capacity": cls.capacity_for(spec)},
            "network": SQUASHED_NETWORK,
            "rollout": {"envs": 8, "length": 32},
        }

    def default_search(self) -> dict[str, Any]:
        own = {
            "policy_lr": around(self.policy_lr or 1e-3, 3),
            "kl_target": around(self.kl_target, 3),
        }
        return super().default_search() | own

    def rows_at_once(self, rollout_rows: int) -> float:
        return 4 * max(self.batch, self.paths * self.horizon)


class Value(eqx.Module):
    trunk: Trunk
    head: Dense

    def __call__(self, inputs: Inputs) -> Float[Array, " rows"]:
        return self.head(self.trunk(inputs))[:, 0]


class World(NamedTuple):
    model: Callable[[Array], Guess]
    units: Units
    value: Callable[[Inputs], Array]
    view: View

    def decide(self, actor: Actor, obs: Observation) -> Distribution:
        features = actor.trunk(self.view.normaliser(obs))
        return actor.decide(features, jnp.zeros((len(features), 0), bool))


class Paths(NamedTuple):
    """Real steps, [time, paths], with the noise that explains them."""

    rows: Transition
    real: Bool[Array, "time paths"]  # False for padding
    action_noise: Vectors
    step_noise: Vectors

    @classmethod
    def explained(cls, rows: Transition, real: Array, actor: Actor, world: World) -> "Paths":
        flat = merge_axes(rows)
        action = flat.action.continuous
        guess = world.model(world.units.inputs(flat.obs, action))
        noises = (
            noise_behind(world.decide(actor, flat.obs), action),
            guess.noise_behind(world.units.outcome(flat)),
        )
        return cls(rows, real, *split_axis(noises, real.shape))


def returns(actor: Actor, paths: Paths, world: World, entropy_weight: Any = 0.0) -> Array:
    """What `actor` would have earned with the same noise, and the value where a path is cut."""

    def step(carry: tuple, now: Paths) -> tuple[tuple, None]:
        obs, earned, discount = carry
        action, entropy = drawn(world.decide(actor, obs), now.action_noise)
        outcome = world.model(world.units.inputs(obs, action)).outcome(now.step_noise)
        following, reward = world.units.after(obs, outcome)
        earned += discount * (reward / world.view.reward_unit + entropy_weight * entropy)
        discount *= jnp.where(now.rows.terminated, 0, world.view.discount)
        return where_rows(now.real, (following, earned, discount), carry), None

    first = jax.tree.map(lambda leaf: leaf[0], paths.rows.obs)
    zeros = jnp.zeros(paths.real.shape[1])
    (obs, earned, discount), _ = jax.lax.scan(step, (first, zeros, zeros + 1), paths)
    return earned + discount * world.value(world.view.normaliser(obs))


def adapted(weight: Array, kl: Array, target: Array) -> Array:
    direction = 1.0 * (kl > _KL_SLACK * target) - (kl < target / _KL_SLACK)
    return jnp.clip(weight * _KL_SLACK**direction, *_KL_WEIGHT_RANGE)


class Learnt(NamedTuple):
    policy: Fitted
    value: Fitted
    ensemble: Ensemble  # of one
    kl_weight: Float[Array, ""]


class SVG(ModelLearner):
    def start(self, actor: Actor, key: PRNGKeyArray) -> Learnt:
        trunk_key, head_key, model_key = jax.random.split(key, 3)
        network = self.setup.network
        value = Value(
            Trunk(self.role.observation, network, trunk_key),
            Dense(network.hidden[-1], 1, head_key, gain=0.1),
        )
        policy = self.unfitted(actor, trailed=False)
        return Learnt(policy, self.unfitted(value), self.fresh_ensemble(1, model_key), jnp.ones(()))

    def actor(self, learnt: Learnt) -> Actor:
        return learnt.policy.networks

    def learn(
        self, state: State, warm: Bool[Array, ""], hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[State, Metrics]:
        model_key, value_key, policy_key = jax.random.split(key, 3)
        ensemble, units, metrics = self.refitted(
            state.learnt.ensemble, state, warm, hyper, model_key
        )
        model = jax.tree.map(lambda leaf: leaf[0], ensemble.fitted.networks)
        world = World(model, units, state.learnt.value.target, state.view(hyper))
        value, value_metrics = self._fit_value(state, world, warm, hyper, value_key)
        world = world._replace(value=value.networks)
        policy, policy_metrics = self._ascend(state, world, warm, hyper, policy_key)
        weight = state.learnt.kl_weight
        weight = jnp.where(warm, adapted(weight, policy_metrics["kl"], hyper["kl_target"]), weight)
        state = state._replace(learnt=Learnt(policy, value, ensemble, weight))
        return state, {**metrics, **value_metrics, **policy_metrics, "kl_weight": weight}

    def _fit_value(
        self, state: State, world: World, warm: Array, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[Fitted, Metrics]:
        """An old step is retold with a new draw from today's policy, so it needs no reweighting."""
        ring, actor = state.replay.ring, self.actor(state.learnt)

        def step(fitted: Fitted, key: PRNGKeyArray) -> tuple[Fitted, Metrics]:
            draw_key, noise_key = jax.random.split(key)
            serial, weight = ring.draw(self.share_of(self.config.batch), draw_key)
            paths = Paths.explained(ring.read(serial[None]), weight[None] > 0, actor, world)
            noise = jax.random.normal(noise_key, paths.action_noise.shape)
            trailing = world._replace(value=fitted.target)
            wanted = returns(actor, paths._replace(action_noise=noise), trailing)
            inputs = state.normaliser(merge_axes(paths.rows.obs))

            def loss(value: Value) -> tuple[Array, Metrics]:
                mean = weighted_mean(optax.l2_loss(value(inputs), wanted), weight)
                return mean, {"value_loss": mean}

            return self.improved(fitted, loss, hyper)

        return repeat(step, state.learnt.value, warm * self.config.gradient_steps, key)

    def _ascend(
        self, state: State, world: World, warm: Array, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[Fitted, Metrics]:
        """Along paths that start in the last rollout."""
        config, ring, old = self.config, state.replay.ring, self.actor(state.learnt)
        recent = self.rollout_steps * self.setup.spec.movers(self.role)
        count, has_rows = self.share_of(config.paths), ring.size > 0

        def moved(actor: Actor, obs: Observation) -> Array:
            return has_rows * divergence(world.decide(old, obs), world.decide(actor, obs)).mean()

        def step(fitted: Fitted, key: PRNGKeyArray) -> tuple[Fitted, Metrics]:
            serial, real = ring.follow(ring.draw_newest(count, recent, key), config.horizon)
            paths = Paths.explained(ring.read(serial), real, old, world)

            def loss(actor: Actor) -> tuple[Array, Metrics]:
                gain = has_rows * returns(actor, paths, world, hyper["entropy_weight"]).mean()
                penalty = state.learnt.kl_weight * moved(actor, ring.read(serial[0]).obs)
                return penalty - gain, {"policy_loss": -gain}

            return self.improved(fitted, loss, hyper, "policy_lr")

        steps_key, check_key = jax.random.split(key)
        fitted, metrics = repeat(step, state.learnt.policy, warm * config.policy_steps, steps_key)
        kl = moved(fitted.networks, ring.read(ring.draw_newest(count, recent, check_key)).obs)
        return fitted, {**metrics, "kl": jax.lax.pmean(kl, self.setup.axes)}
