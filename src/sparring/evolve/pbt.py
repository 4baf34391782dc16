"""Population based training (Jaderberg et al. 2017)."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from sparring.core.errors import UsageError
from sparring.evolve.evolver import Evolver, Fitness, Parents, State, Units
from sparring.evolve.search import Range, Search, ranges_of


class PBT(Evolver):
    """Population based training: the worst members copy the best, and mutate their settings.

    Args:
        search: The range of each setting, by name.
        fraction: The share of members that is replaced at each step, from 0 (which is random
            search) to 0.5.
        step_size: The standard deviation of a mutation, as a share of the range, from 0 to 1.
        resample: The probability that a setting is sampled afresh instead of mutated.
    """

    ranges: tuple[tuple[str, Range], ...] = eqx.field(static=True)
    fraction: float = eqx.field(static=True)
    step_size: float = eqx.field(static=True)
    resample: float = eqx.field(static=True)

    def __init__(
        self,
        search: Search,
        fraction: float = 0.25,
        *,
        step_size: float = 0.1,
        resample: float = 0.05,
    ) -> None:
        limits = {
            "fraction": (fraction, 0.5),  # beyond a half, the best and the worst would overlap
            "step_size": (step_size, 1),
            "resample": (resample, 1),
        }
        for name, (value, most) in limits.items():
            if not 0 <= value <= most:
                raise UsageError(f"PBT's {name} must be from 0 to {most}, not {value}.")
        self.ranges = ranges_of(search)
        self.fraction = float(fraction)
        self.step_size = float(step_size)
        self.resample = float(resample)

    def _evolve(
        self, state: State, units: Units, fitness: Fitness, key: PRNGKeyArray
    ) -> tuple[State, Units, Parents]:
        select_key, mutate_key = jax.random.split(key)
        parents = self._select(fitness, select_key)
        return state, self._mutate(units[:, parents], mutate_key), parents

    def _select(self, fitness: Fitness, key: PRNGKeyArray) -> Parents:
        size = len(fitness)
        members = jnp.arange(size)
        # Rounded first, because 0.28 * 25 is a little over 7 in floating point.
        count = min(math.ceil(round(self.fraction * size, 9)), size // 2)
        if count == 0:
            return members
        tie_key, choice_key = jax.random.split(key)
        order = jnp.lexsort((jax.random.uniform(tie_key, (size,)), fitness))
        worst, best = order[:count], order[-count:]
        fitter = fitness[best] > fitness[worst, None]
        chosen = best[jax.random.categorical(choice_key, jnp.where(fitter, 0, -jnp.inf))]
        return members.at[worst].set(jnp.where(fitter.any(1), chosen, worst))

    def _mutate(self, units: Units, key: PRNGKeyArray) -> Units:
        step_key, coin_key, fresh_key = jax.random.split(key, 3)
        moved = units + self.step_size * jax.random.normal(step_key, units.shape, units.dtype)
        # Reflected at 0 and 1: clipping would pile children up on the bounds.
        moved = 1 - jnp.abs(1 - moved % 2)
        fresh = jax.random.uniform(fresh_key, units.shape, units.dtype)
        return jnp.where(jax.random.bernoulli(coin_key, self.resample, units.shape), fresh, moved)
