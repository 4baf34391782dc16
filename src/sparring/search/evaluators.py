"""The two ways to judge a leaf: by a network, with PUCT, or by a random game, with UCT.

Their constants are in units of the range of the values that a tree has seen.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from sparring.agents.policy import Policies
from sparring.agents.records import NOBODY
from sparring.core.spaces import EnvSpec
from sparring.search.blocks import in_blocks
from sparring.search.contract import (
    Nodes,
    Positions,
    Priors,
    Simulator,
    Values,
    most_actions,
    seat_and_legal,
)

_C_PUCT = 0.5
_PRIOR_TEMPERATURE = 1.5
_UNIFORM_SHARE = 0.05  # of the priors, so that a confident network cannot rule a move out


class NetworkEvaluator:
    first_play_reduction = 0.05

    def __init__(self, policies: Policies, simulator: Simulator) -> None:
        spec = simulator.spec
        self._actions = most_actions(spec)
        self._coupling = _coupling(spec, is_constant_sum=simulator.survey.total is not None)
        self._networks = []
        for role in spec.roles:
            weights, structure = jax.tree.flatten(jax.device_put(policies[role.name]))
            self._networks.append(functools.partial(_compiled(structure), weights))

    def __call__(
        self, nodes: Nodes, positions: Positions, expected: Values
    ) -> tuple[Priors, Values]:
        """The network values only the mover. The other seats' estimates move with the mover's."""
        priors, values = np.zeros((len(nodes), self._actions), np.float32), expected.copy()
        for network, movers in zip(self._networks, positions.movers, strict=True):
            if len(rows := np.flatnonzero(movers.seat != NOBODY)):
                seat, obs, legal = jax.tree.map(lambda leaf: leaf[rows], movers)
                log_probs, value = in_blocks(network, obs, legal)
                weights = np.exp(log_probs / _PRIOR_TEMPERATURE)
                weights *= (1 - _UNIFORM_SHARE) / weights.sum(1, keepdims=True)
                priors[rows, : legal.shape[1]] = weights + _UNIFORM_SHARE / legal.sum(1)[:, None]
                values[rows] += (value - expected[rows, seat])[:, None] * self._coupling[seat]
        return priors, values

    def exploration(self, node_visits: Any) -> Any:
        return _C_PUCT * np.sqrt(node_visits)

    def uncertainty(self, move_visits: Any) -> Any:
        return 1 / (1 + move_visits)


class RolloutEvaluator:
    """With returns of 1 and -1, this is UCT with c = 2."""

    first_play_reduction = 0.0

    def __init__(self, simulator: Simulator, rng: np.random.Generator) -> None:
        self._simulator, self._rng = simulator, rng

    def __call__(
        self, nodes: Nodes, positions: Positions, expected: Values
    ) -> tuple[Priors, Values]:
        _, legal = seat_and_legal(positions.movers)
        priors = 1 + 1e-3 * self._rng.random(legal.shape, np.float32)  # only to break ties
        return priors, self._simulator.rollout(nodes, legal, self._rng)

    def exploration(self, node_visits: Any) -> Any:
        return np.sqrt(np.log(np.maximum(node_visits, 2)))

    def uncertainty(self, move_visits: Any) -> Any:
        return 1 / np.sqrt(move_visits + 1e-4)  # so every move is tried before any is repeated


def _coupling(spec: EnvSpec, is_constant_sum: bool) -> Float[np.ndarray, "movers seats"]:
    """What each seat gains when the mover gains 1: its team the same, at the others' cost.

    Where the sum is not constant, an opponent keeps the estimate from its own last move.
    """
    coupling = np.ones((spec.seats, spec.seats), np.float32)
    for side in spec.sides if spec.is_scored else ():
        others = np.setdiff1d(range(spec.seats), side)
        coupling[np.ix_(np.array(side), others)] = -len(side) / len(others) * is_constant_sum
    return coupling


@functools.lru_cache(maxsize=16)
def _compiled(structure: Any) -> Callable[..., Any]:
    """It takes a policy as a list of arrays, which is far quicker to pass than a module."""

    def evaluate(weights: list[Any], obs: Any, legal: Any) -> Any:
        policy = jax.tree.unflatten(structure, weights)
        _, distribution, value = policy.evaluate(jnp.zeros((len(legal), 0)), obs, legal)
        # A network that has diverged still leads to legal moves.
        return jnp.nan_to_num(distribution.log_probs[0]), jnp.where(jnp.isfinite(value), value, 0)

    return jax.jit(evaluate)
