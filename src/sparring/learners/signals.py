"""The `learner.signals` section of the config: what a learner is rewarded for."""

from typing import Annotated

import jax.numpy as jnp
from jaxtyping import Array, Float
from pydantic import Field

from sparring.core.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]


class Signal(Settings):
    weight: float = Field(
        default=1.0, ge=0, description="weight of this reward's advantage in the total"
    )
    discount: Share | None = Field(
        default=None, description="discount factor for this reward; if unset, `learner.discount`"
    )
    anneal: Share | bool = Field(
        default=False,
        description="fraction of training over which the weight decays to 0; `true` means 1",
    )

    def weight_at(self, progress: Float[Array, ""]) -> Float[Array, ""]:
        left = jnp.maximum(1 - progress / self.anneal, 0) if self.anneal else jnp.ones(())
        return self.weight * left


class CuriositySignal(Signal):
    # Not inherited: competitive games do not discount, but novelty rewards never stop.
    discount: Share | None = Field(
        default=0.99, description="discount factor for this reward; if unset, `learner.discount`"
    )


class Signals(Settings):
    extrinsic: Signal = Field(default=Signal(), description="the game's own reward")
    shaping: Signal | None = Field(
        default=None, description="the game's shaped reward, if it has one"
    )
    curiosity: CuriositySignal | None = Field(
        default=None, description="a novelty bonus, by random network distillation"
    )

    @property
    def used(self) -> dict[str, Signal]:
        """In the order of the value heads."""
        return {name: signal for name, signal in self if signal is not None}

    def weights(self, progress: Float[Array, ""]) -> Float[Array, " signals"]:
        return jnp.stack([signal.weight_at(progress) for signal in self.used.values()])

    def discounts(self, default: Float[Array, ""]) -> Float[Array, " signals"]:
        own = (signal.discount for signal in self.used.values())
        return jnp.array([default if discount is None else discount for discount in own], float)
