"""Whether some wins pay more than others, measured from the returns of random games."""

from collections.abc import Callable, Sequence

import numpy as np

from sparring.core.spaces import EnvSpec
from sparring.envs.config import EnvConfig

_ENOUGH_WINS = 8
_ROUNDING = 1e-4  # of the range of the returns


def with_stakes(config: EnvConfig, spec: EnvSpec, measure: Callable[[EnvSpec], bool]) -> EnvConfig:
    """`config` with `stakes_vary` measured, if that matters and is not declared."""
    spec = config.apply_to(spec)
    if not spec.is_scored or "stakes_vary" in spec.model_fields_set:
        return config
    return config.model_copy(update={"stakes_vary": measure(spec)})


def stakes_vary(spec: EnvSpec, returns: Sequence[np.ndarray]) -> bool:
    """False only if these finished games, each [seats], show that a side's score fixes its return.

    With too few wins to tell, it is true, since ranking by return is never wrong.
    """
    by_seat = np.reshape(returns, (-1, spec.seats)).astype(float)
    by_seat = by_seat[np.isfinite(by_seat).all(1)]
    gains = np.stack([by_seat[:, side].mean(1) for side in spec.sides], axis=1)
    is_first = gains == gains.max(1, keepdims=True)
    wins = is_first & ~is_first.all(1, keepdims=True)
    winners = {seat for side in np.flatnonzero(wins.any(0)) for seat in spec.sides[side]}
    if wins.any(1).sum() < _ENOUGH_WINS or any(winners.isdisjoint(r.seats) for r in spec.roles):
        return True
    scores = is_first / is_first.sum(1, keepdims=True)
    spread = max(np.ptp(gains[scores == score]) for score in np.unique(scores))
    return bool(spread > _ROUNDING * np.ptp(gains))
