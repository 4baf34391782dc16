"""A trained agent, for use from NumPy."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sparring.agents.keys import as_key, key_data
from sparring.agents.policy import Legal, Memory, Policy
from sparring.agents.records import Observation
from sparring.agents.weights import Arrays, PolicySpec, from_arrays
from sparring.core.errors import UsageError
from sparring.core.forms import library_actions
from sparring.core.spaces import SEAT, ActionSpace, Role, name_fields
from sparring.nets.distributions import Action, within_bounds


@jax.jit
def _probs(policy: Policy, memory: Memory, obs: Observation, legal: Legal) -> tuple[Memory, Any]:
    memory, distribution = policy(memory, obs, legal)
    return memory, jnp.exp(jnp.concatenate(distribution.log_probs, axis=-1))


@jax.jit
def _act(
    policy: Policy, memory: Memory, obs: Observation, legal: Legal, key: Any, temperature: Any
) -> tuple[Memory, Action]:
    memory, distribution = policy(memory, obs, legal)
    return memory, within_bounds(policy.actor.space, distribution.sample(as_key(key), temperature))


class Agent:
    """A trained agent that takes and returns NumPy arrays. Get one from `sparring.load`.

    It always computes in full float32, also on a GPU, so it agrees with its ONNX export.
    """

    def __init__(self, blueprint: PolicySpec, weights: Arrays, role: str | None = None) -> None:
        self._spec = blueprint.spec
        self._roles = [each for each in self._spec.roles if role in (None, each.name)]
        if not self._roles:
            names = ", ".join(each.name for each in self._spec.roles)
            raise UsageError(f"This agent has no role {role!r}. Its roles are: {names}.")
        self._policies = jax.device_put(from_arrays(blueprint.template, weights))
        self._rng = np.random.default_rng()

    def probs(
        self, obs: Any, legal: Any = None, memory: Any = None, *, seat: int | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the probability of each discrete action, and the next memory.

        The arguments are those of `act`. If an action has several branches, their probabilities
        are concatenated.
        """
        role = self._role(seat)
        if not role.action.branches:
            raise UsageError("This agent's actions are continuous. Use act() in place of probs().")
        return self._run(_probs, role, seat, obs, legal, memory)

    def act(
        self,
        obs: Any,
        legal: Any = None,
        memory: Any = None,
        greedy: bool = False,
        *,
        temperature: float = 1.0,
        seed: int | None = None,
        seat: int | None = None,
    ) -> tuple[Any, np.ndarray | None]:
        """Choose an action for each observation in a batch.

        Args:
            obs: Observations as the game's library gives them, with a leading batch axis.
            legal: A boolean mask of the legal actions in each row. None allows all of them.
            memory: What the last call returned for these rows, or None at the start of an episode.
            greedy: Take the likeliest action instead of sampling one.
            temperature: Values above 1 make play more random, and 0 is the same as `greedy`.
            seed: The same seed gives the same sample.
            seat: The seat that is moving. It is needed if the game has several roles and none was
                loaded, or if the policy takes its seat as an input.

        Returns:
            The actions, in the library's numbering and bounds, and the next memory (None for an
                agent without memory).
        """
        if not 0 <= temperature < np.inf:
            raise UsageError(f"temperature must be a finite number from 0 up, not {temperature}.")
        if seed is not None and seed < 0:
            raise UsageError(f"seed must be 0 or more, not {seed}.")
        role = self._role(seat)
        key = key_data("act", int(self._rng.integers(2**63) if seed is None else seed))
        action, memory = self._run(
            _act, role, seat, obs, legal, memory, key, np.float32(0 if greedy else temperature)
        )
        return library_actions(role.action, *action), memory

    def _role(self, seat: int | None) -> Role:
        roles = [role for role in self._roles if seat is None or seat in role.seats]
        if len(roles) == 1:
            return roles[0]
        seating = "; ".join(f"{role.name} has seats {list(role.seats)}" for role in self._roles)
        cause = "The seats of this game differ" if roles else f"This agent has no seat {seat}"
        raise UsageError(f"{cause}: {seating}. Pass one as seat=, or load with role=.")

    def _run(
        self, function: Any, role: Role, seat: Any, obs: Any, legal: Any, memory: Any, *more: Any
    ) -> Any:
        policy = self._policies[role.name]
        obs = _checked_observation(role, obs)
        count = len(next(iter(obs.values())))
        if role.sees_seat:
            if seat is None:
                raise UsageError(
                    "This game's observation does not show whose turn it is. "
                    f"Pass seat=, one of {list(role.seats)}."
                )
            obs[SEAT] = np.full(count, role.seats.index(seat), np.float32)
        legal = _checked_mask(role.action, legal, count)
        shape = (count, policy.memory_size)
        memory = np.zeros(shape, np.float32) if memory is None else np.asarray(memory, np.float32)
        if memory.shape != shape:
            raise UsageError("memory must be None, or what the last call gave for these rows.")
        # Each batch size is compiled once, so sizes are rounded up to a power of two.
        padding = (1 << (count - 1).bit_length()) - count
        rows = jax.tree.map(
            lambda leaf: np.pad(leaf, [(0, padding)] + [(0, 0)] * (leaf.ndim - 1)),
            (memory, obs, legal),
        )
        # In plain float32, as an export computes. A GPU's default, TF32, is off by about 1e-3.
        with jax.enable_x64(False), jax.default_matmul_precision("highest"):
            outputs = function(policy, *rows, *more)
        memory, result = jax.tree.map(lambda leaf: np.array(leaf)[:count], outputs)
        return result, memory if policy.memory_size else None


def _checked_observation(role: Role, obs: Any) -> Arrays:
    given = {name: np.asarray(array) for name, array in name_fields(obs).items()}
    expected = [field.name for field in role.given]
    if sorted(given) != sorted(expected):
        raise UsageError(f"The observation must hold {expected}, but holds {list(given)}.")
    batch = given[expected[0]].shape[:1]
    for field in role.given:
        array = given[field.name]
        if not batch or array.shape != batch + field.shape:
            shape = ", ".join(map(str, ("batch", *field.shape)))
            hint = " For one observation, add the batch axis with obs[None]."
            raise UsageError(
                f"{field.name} must have shape ({shape}), not {array.shape}."
                + (hint if array.shape == field.shape else "")
            )
        if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise UsageError(f"{field.name} must hold finite numbers.")
    return {name: array.astype(np.float32) for name, array in given.items()}


def _checked_mask(space: ActionSpace, legal: Any, count: int) -> np.ndarray:
    shape = (count, space.choices)
    mask = np.ones(shape, bool) if legal is None else np.asarray(legal).astype(bool)
    if mask.shape != shape:
        raise UsageError(f"legal must have shape {shape}, not {mask.shape}.")
    for branch in np.split(mask, np.cumsum(space.branches, dtype=int), axis=1)[:-1]:
        if not branch.any(axis=1).all():
            raise UsageError(f"Row {branch.any(axis=1).argmin()} of legal allows no action.")
    return mask
