"""What MBPO and SVG share: the dynamics model's settings and its training."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray
from pydantic import Field

from sparring.agents.normaliser import Moments
from sparring.core.spaces import EnvSpec
from sparring.learners.contract import Hyper, Metrics
from sparring.learners.replay.config import ReplayConfig
from sparring.learners.replay.dynamics import (
    Model,
    ModelScaler,
    changes_in,
    model_losses,
    outcome_size,
)
from sparring.learners.replay.learner import ReplayLearner, State, TrainState, repeat, weighted_mean
from sparring.nets.config import NetworkConfig, Width

_HELD_OUT_EVERY = 10  # rows
_VALIDATION_ROWS = 256


class ModelConfig(ReplayConfig):
    model_hidden: tuple[Width, ...] = Field(
        default=(64, 64), max_length=64, description="hidden layer sizes of the dynamics model"
    )
    model_lr: float = Field(default=3e-3, ge=0, description="the dynamics model's learning rate")
    model_steps: int = Field(
        default=16, ge=1, le=10**6, description="dynamics model gradient steps after each rollout"
    )

    fixed = (*ReplayConfig.fixed, "model_hidden")

    @classmethod
    def incompatibility(cls, spec: EnvSpec) -> str | None:
        if any(role.action.branches for role in spec.roles):
            return "it needs continuous actions, and the game has discrete ones"
        for field in (field for role in spec.roles for field in role.given):
            if field.categories or not field.dtype.startswith("float"):
                return f"it models observations as real numbers, and {field.name} is {field.dtype}"
        return None

    def check_run(self, network: NetworkConfig, envs: int, length: int) -> None:
        if network.memory != "none":
            raise ValueError(
                f"{self.kind} takes an observation to be the whole state, so it has no memory. "
                "Set network.memory=none, or learner.kind to sac or ppo."
            )


class Ensemble(NamedTuple):
    fitted: TrainState  # models, stacked
    changes: Moments
    errors: Float[Array, " models"]  # on held-out rows

    def best(self, count: int) -> Any:
        order = jnp.argsort(self.errors)[:count]
        return jax.tree.map(lambda leaf: leaf[order], self.fitted.networks)


class ModelLearner(ReplayLearner):
    def init_ensemble(self, size: int, key: PRNGKeyArray) -> Ensemble:
        keys = jax.random.split(key, size)
        models = jax.vmap(lambda key: Model(self.role, self.config.model_hidden, key))(keys)
        changes = Moments.empty(outcome_size(self.role))
        return Ensemble(self.train_state(models, with_target=False), changes, jnp.zeros(size))

    def fit_ensemble(
        self,
        ensemble: Ensemble,
        state: State,
        warm: Bool[Array, ""],
        hyper: Hyper,
        key: PRNGKeyArray,
    ) -> tuple[Ensemble, ModelScaler, Metrics]:
        """Each model trains on its own batches, and is validated on held-out rows."""
        ring, axes, size = state.replay.ring, self.setup.axes, len(ensemble.errors)
        check_key, steps_key = jax.random.split(key)
        serial, weight = ring.draw(self.per_device(_VALIDATION_ROWS), check_key)
        rows = ring.read(serial)
        changes = ensemble.changes.including(changes_in(self.role, rows), weight > 0, axes)
        scaler = ModelScaler(self.role, state.normaliser, changes)

        def own_loss(model: Model, key: PRNGKeyArray) -> Array:
            serial, weight = ring.draw(self.per_device(self.config.batch), key)
            trains = serial % ring.capacity % _HELD_OUT_EVERY > 0
            return weighted_mean(model_losses(model, scaler, ring.read(serial))[0], weight * trains)

        def step(fitted: TrainState, key: PRNGKeyArray) -> tuple[TrainState, Metrics]:
            def loss(models: Model) -> tuple[Array, Metrics]:
                mean = jax.vmap(own_loss)(models, jax.random.split(key, size)).mean()
                return mean, {"model_loss": mean}

            return self.gradient_step(fitted, loss, hyper, "model_lr")

        fitted, metrics = repeat(step, ensemble.fitted, warm * self.config.model_steps, steps_key)
        held_out = ring.read(serial % ring.capacity // _HELD_OUT_EVERY * _HELD_OUT_EVERY)
        errors = jax.vmap(lambda model: model_losses(model, scaler, held_out)[1].mean())(
            fitted.networks
        )
        errors = jax.lax.pmean(errors, axes)
        return Ensemble(fitted, changes, errors), scaler, {**metrics, "model_error": errors.min()}
