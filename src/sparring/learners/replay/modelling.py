"""What MBPO and SVG share: their settings for a model, and fitting it to the replay."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray
from pydantic import Field

from sparring.agents.normaliser import Moments
from sparring.core.spaces import EnvSpec
from sparring.learners.contract import Hyper, Metrics
from sparring.learners.replay.config import ReplayConfig
from sparring.learners.replay.dynamics import Model, Units, changes_in, misses, outcome_size
from sparring.learners.replay.learner import Fitted, ReplayLearner, State, repeat, weighted_mean
from sparring.nets.config import NetworkConfig, Width

_HELD_OUT_EVERY = 10  # rows
_CHECKED_ROWS = 256


class ModelConfig(ReplayConfig):
    model_hidden: tuple[Width, ...] = Field(
        default=(64, 64), max_length=64, description="widths of the model's layers"
    )
    model_lr: float = Field(default=3e-3, ge=0, description="the model's learning rate")
    model_steps: int = Field(
        default=16, ge=1, le=10**6, description="the model's gradient steps after each rollout"
    )

    fixed = (*ReplayConfig.fixed, "model_hidden")

    @classmethod
    def misfit(cls, spec: EnvSpec) -> str | None:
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
    fitted: Fitted  # models, stacked
    changes: Moments
    errors: Float[Array, " models"]  # on held-out rows

    def best(self, count: int) -> Any:
        order = jnp.argsort(self.errors)[:count]
        return jax.tree.map(lambda leaf: leaf[order], self.fitted.networks)


class ModelLearner(ReplayLearner):
    def fresh_ensemble(self, size: int, key: PRNGKeyArray) -> Ensemble:
        keys = jax.random.split(key, size)
        models = jax.vmap(lambda key: Model(self.role, self.config.model_hidden, key))(keys)
        changes = Moments.empty(outcome_size(self.role))
        return Ensemble(self.unfitted(models, trailed=False), changes, jnp.zeros(size))

    def refitted(
        self,
        ensemble: Ensemble,
        state: State,
        warm: Bool[Array, ""],
        hyper: Hyper,
        key: PRNGKeyArray,
    ) -> tuple[Ensemble, Units, Metrics]:
        """Each model learns from its own draws, and is measured on rows that none trains on."""
        ring, axes, size = state.replay.ring, self.setup.axes, len(ensemble.errors)
        check_key, steps_key = jax.random.split(key)
        serial, weight = ring.draw(self.share_of(_CHECKED_ROWS), check_key)
        rows = ring.read(serial)
        changes = ensemble.changes.including(changes_in(self.role, rows), weight > 0, axes)
        units = Units(self.role, state.normaliser, changes)

        def own_loss(model: Model, key: PRNGKeyArray) -> Array:
            serial, weight = ring.draw(self.share_of(self.config.batch), key)
            trains = serial % ring.capacity % _HELD_OUT_EVERY > 0
            return weighted_mean(misses(model, units, ring.read(serial))[0], weight * trains)

        def step(fitted: Fitted, key: PRNGKeyArray) -> tuple[Fitted, Metrics]:
            def loss(models: Model) -> tuple[Array, Metrics]:
                mean = jax.vmap(own_loss)(models, jax.random.split(key, size)).mean()
                return mean, {"model_loss": mean}

            return self.improved(fitted, loss, hyper, "model_lr")

        fitted, metrics = repeat(step, ensemble.fitted, warm * self.config.model_steps, steps_key)
        held_out = ring.read(serial % ring.capacity // _HELD_OUT_EVERY * _HELD_OUT_EVERY)
        errors = jax.vmap(lambda model: misses(model, units, held_out)[1].mean())(fitted.networks)
        errors = jax.lax.pmean(errors, axes)
        return Ensemble(fitted, changes, errors), units, {**metrics, "model_error": errors.min()}
