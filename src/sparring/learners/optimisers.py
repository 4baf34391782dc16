"""Update directions. The learning rate stays outside, so that evolution can change it."""

import functools
import math
from typing import Any, Literal

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float

from sparring.learners.contract import Hyper

OptimiserName = Literal["adam", "muon"]

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_ADAM_RMS = 0.2  # the typical size of Adam's steps, so that one learning rate serves both
_MIN_SIDE = 16


def orthogonalise(matrix: Float[Array, "rows columns"]) -> Float[Array, "rows columns"]:
    """Bring every singular value near 1 (Muon; Jordan et al. 2024).

    The iteration X <- X p(XᵀX) runs on the small Gram matrix, so the tall X is multiplied twice
    in all and not twice an iteration.
    """
    if matrix.shape[0] < matrix.shape[1]:
        return orthogonalise(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix /= jnp.linalg.norm(matrix) + 1e-12
    # A GPU's default, reduced precision is too coarse for the squared singular values.
    with jax.default_matmul_precision("highest"):
        gram = jax.lax.optimization_barrier(matrix.T) @ matrix
        identity = jnp.eye(len(gram))
        factors = []
        for _ in range(_ITERATIONS):
            factors.append(a * identity + b * gram + c * gram @ gram)
            gram = factors[-1] @ gram @ factors[-1]
        return matrix @ functools.reduce(jnp.matmul, factors)


def _muon_step(step: Array, _: Any) -> Array:
    matrix = step.reshape(len(step), -1)  # an own network's convolutions have more axes
    return (orthogonalise(matrix) * _ADAM_RMS * math.sqrt(max(matrix.shape))).reshape(step.shape)


def _labels(parameters: Any) -> Any:
    def label(path: Any, leaf: Array) -> str:
        name = jax.tree_util.keystr(path)
        is_matrix = ".matrices[" in name or (leaf.ndim == 2 and ".others[" not in name)
        is_wide = is_matrix and min(len(leaf), leaf.size // len(leaf)) >= _MIN_SIDE
        return "muon" if "trunk" in name and is_wide else "adam"

    return jax.tree.map_with_path(label, parameters)


def make_optimiser(name: OptimiserName) -> optax.GradientTransformation:
    """Adam; or Muon for the trunks' matrices and Adam for the rest."""
    adam = optax.scale_by_adam(eps=1e-6)
    if name == "adam":
        return adam
    muon = optax.chain(optax.trace(0.9, nesterov=True), optax.stateless_with_tree_map(_muon_step))
    return optax.partition({"adam": adam, "muon": muon}, _labels)


def holding_trunks(gradients: Any, hold: Bool[Array, ""]) -> Any:
    """If `hold`, with zeros for every trunk."""

    def held(path: Any, leaf: Array) -> Array:
        return jnp.where(hold, 0, leaf) if "trunk" in jax.tree_util.keystr(path) else leaf

    return jax.tree.map_with_path(held, gradients)


def annealed(hyper: Hyper, setting: str, final_share: str = "final_lr_share") -> Array:
    """`setting`, changing linearly to `final_share` times itself at the end of training."""
    return hyper[setting] * (1 + hyper["progress"] * (hyper[final_share] - 1))


def apply_gradients(
    optimiser: optax.GradientTransformation,
    parameters: Any,
    state: Any,
    gradients: Any,
    lr: Float[Array, ""],
    max_norm: Float[Array, ""],
) -> tuple[Any, Any]:
    """One step against the clipped gradients. Returns the parameters and the optimiser's state."""
    shrink = jnp.minimum(1, max_norm / (optax.tree.norm(gradients) + 1e-12))
    direction, state = optimiser.update(optax.tree.scale(shrink, gradients), state)
    return optax.tree.add_scale(parameters, -lr, direction), state
