"""A mixture's weights: those of its networks on a new first axis, and their shares."""

from collections.abc import Sequence

import numpy as np

from sparring.agents.weights import SHARES, Arrays, select, stack


def mixed(weights: Sequence[Arrays], shares: Sequence[float]) -> Arrays:
    return stack(weights) | {SHARES: np.divide(shares, sum(shares)).astype(np.float32)}


def is_mixture(weights: Arrays) -> bool:
    return SHARES in weights


def unmixed(weights: Arrays) -> list[tuple[float, Arrays]]:
    """Each network's share and weights. Plain weights are a mixture of one."""
    if not is_mixture(weights):
        return [(1.0, weights)]
    networks = {name: array for name, array in weights.items() if name != SHARES}
    return [(share, select(networks, at)) for at, share in enumerate(weights[SHARES].tolist())]
