"""What every evolver shares: the first draw, missing fitness, and inheritance."""

import abc
from collections.abc import Mapping

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from sparring.core.errors import UsageError
from sparring.evolve.search import Range

State = dict[str, Array]
Hyper = dict[str, Float[Array, " members"]]
Units = Float[Array, "settings members"]  # each setting from 0 to 1 across its range
Fitness = Float[Array, " members"]
Parents = Int[Array, " members"]


class Evolver(eqx.Module):
    """Decides who copies whom, and with which settings. The caller copies the training state."""

    ranges: eqx.AbstractVar[tuple[tuple[str, Range], ...]]

    def init(self, key: PRNGKeyArray, size: int) -> tuple[State, Hyper]:
        """Sample the settings of `size` members, and return `(state, hyper)`.

        Each setting is uniform on its own scale. `PBT` and `CSO` give the same settings for a key.
        """
        if size < 1:
            raise UsageError(f"A population needs at least 1 member, not {size}.")
        units = jax.random.uniform(key, (len(self.ranges), size), jnp.float32)
        return self._initial_state(size), self._from_units(units)

    def step(
        self,
        state: State,
        hyper: Mapping[str, Float[ArrayLike, " members"]],
        fitness: Float[ArrayLike, " members"],
        key: PRNGKeyArray,
    ) -> tuple[State, Hyper, Parents]:
        """Evolve the population once, and return `(state, hyper, parents)`.

        Member i should continue from the training state of `parents[i]`, with the new `hyper`.
        Higher fitness is better, and one that is not finite ranks last. A member that is its own
        parent keeps its settings exactly. Settings outside the search are copied from the parent.
        """
        fitness = jnp.asarray(fitness, float)
        before = {name: jnp.asarray(values) for name, values in hyper.items()}
        self._check(before, fitness)
        units = jnp.array([span.to_unit(before[name]) for name, span in self.ranges], jnp.float32)
        state, units, parents = self._evolve(
            state,
            units.reshape(len(self.ranges), len(fitness)),  # an empty search has no rows
            jnp.where(jnp.isfinite(fitness), fitness, -jnp.inf),
            key,
        )
        after = {name: values[parents] for name, values in before.items()}
        is_child = parents != jnp.arange(len(parents))
        for name, values in self._from_units(units).items():
            after[name] = jnp.where(is_child, values, before[name])
        return state, after, parents

    def _initial_state(self, size: int) -> State:
        return {}

    @abc.abstractmethod
    def _evolve(
        self, state: State, units: Units, fitness: Fitness, key: PRNGKeyArray
    ) -> tuple[State, Units, Parents]:
        """Missing fitness arrives as -inf. Only the children's new coordinates are read."""

    def _from_units(self, units: Units) -> Hyper:
        return {name: span.from_unit(units[row]) for row, (name, span) in enumerate(self.ranges)}

    def _check(self, hyper: Hyper, fitness: Array) -> None:
        if fitness.ndim != 1 or not fitness.size:
            raise UsageError(f"fitness needs one number a member, but has shape {fitness.shape}.")
        for name, _ in self.ranges:
            if name not in hyper:
                raise UsageError(f"hyper lacks {name!r}, which is searched. Start from init().")
        for name, values in hyper.items():
            if values.shape != fitness.shape:
                raise UsageError(
                    f"hyper[{name!r}] has shape {values.shape}, but fitness has {fitness.shape}. "
                    "Give each one number a member."
                )
