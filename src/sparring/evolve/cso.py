"""The competitive swarm optimiser (Cheng and Jin 2015)."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from sparring.core.errors import UsageError
from sparring.evolve.evolver import Evolver, Fitness, Parents, State, Units
from sparring.evolve.search import Range, Search, ranges_of


class CSO(Evolver):
    """The competitive swarm optimiser. Members are compared in random pairs.

    The less fit member of a pair copies the other's training state, and moves towards its settings.
    The evolver's state holds `velocity.NAME` for each setting, in unit coordinates.

    Args:
        search: The range of each setting, by name.
    """

    ranges: tuple[tuple[str, Range], ...] = eqx.field(static=True)

    def __init__(self, search: Search) -> None:
        self.ranges = ranges_of(search)

    def _initial_state(self, size: int) -> State:
        return {f"velocity.{name}": jnp.zeros(size, jnp.float32) for name, _ in self.ranges}

    def _evolve(
        self, state: State, units: Units, fitness: Fitness, key: PRNGKeyArray
    ) -> tuple[State, Units, Parents]:
        entries = [f"velocity.{name}" for name, _ in self.ranges]
        if any(entry not in state or state[entry].shape != fitness.shape for entry in entries):
            raise UsageError("This state is of another search or population. Start from init().")
        velocity = jnp.array([state[entry] for entry in entries], jnp.float32).reshape(units.shape)

        pair_key, move_key = jax.random.split(key)
        parents = _pair_winners(fitness, pair_key)
        r1, r2 = jax.random.uniform(move_key, (2, *units.shape), units.dtype)
        step = r1 * velocity + r2 * (units[:, parents] - units)
        moved = jnp.clip(units + step, 0, 1)
        # Zero the velocity at a bound, where it would otherwise keep the member stuck.
        step = jnp.where((moved > 0) & (moved < 1), step, 0)
        velocity = jnp.where(parents != jnp.arange(len(parents)), step, velocity)
        return dict(zip(entries, velocity, strict=True)), moved, parents


def _pair_winners(fitness: Fitness, key: PRNGKeyArray) -> Parents:
    """Each member's random opponent if that is strictly fitter, and otherwise the member itself."""
    size = len(fitness)
    members = jnp.arange(size)
    pairs = jax.random.permutation(key, size)[size % 2 :].reshape(size // 2, 2)
    opponents = members.at[pairs].set(pairs[:, ::-1])
    return jnp.where(fitness[opponents] > fitness, opponents, members)
