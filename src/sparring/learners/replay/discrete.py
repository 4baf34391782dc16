"""Values of discrete actions. With several branches, Q = V + the sum of one term a branch."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from sparring.core.spaces import ActionSpace
from sparring.nets.distributions import Distribution

ChoiceProbs = Float[Array, "rows choices"]  # within each branch, they sum to 1


def one_hot(space: ActionSpace, discrete: Int[Array, "rows branches"]) -> ChoiceProbs:
    return _joined(len(discrete), list(map(jax.nn.one_hot, discrete.T, space.branches)))


def probabilities(distribution: Distribution) -> ChoiceProbs:
    return _joined(len(distribution.mean), list(map(jnp.exp, distribution.log_probs)))


def greedy(distribution: Distribution) -> ChoiceProbs:
    best = [jax.nn.one_hot(each.argmax(-1), each.shape[-1]) for each in distribution.log_probs]
    return _joined(len(distribution.mean), best)


def expected(
    base: Float[Array, " rows"], terms: Float[Array, "rows choices"], probs: ChoiceProbs
) -> Array:
    return base + jnp.sum(probs * terms, -1)


def _joined(rows: int, branches: list[Array]) -> ChoiceProbs:
    return jnp.concatenate([jnp.zeros((rows, 0)), *branches], -1)
