"""How well cooperative agents play with one another, beside how well they play with themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.judge.outcome import Outcome, mean_interval


def cross_play(outcomes: Sequence[Outcome], agents: int) -> dict[str, Any]:
    """From the matches of every ordered pair, row by row, which all had the same deals.

    A cell has the games in which its row took the first seat.
    """
    returns = np.reshape([each.on_side(0).returns for each in outcomes], (agents, agents, -1))
    itself = np.eye(agents, dtype=bool)
    # Cells that share a deal share its luck, so a deal's mean over them is one sample.
    alone, mixed = returns[itself].mean(0), returns[~itself].mean(0)
    return {
        "games": returns.shape[-1],
        "returns": returns.mean(-1).tolist(),
        "returns_ci95": [[list(mean_interval(cell)) for cell in row] for row in returns],
        "self_play_mean": float(alone.mean()),
        "self_play_ci95": list(mean_interval(alone)),
        "cross_play_mean": float(mixed.mean()),
        "cross_play_ci95": list(mean_interval(mixed)),
    }
