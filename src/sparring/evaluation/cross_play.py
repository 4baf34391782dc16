"""Cross-play: how well cooperative agents play with each other, compared with self-play."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.evaluation.outcome import Mean, Outcome, mean_of


def cross_play(outcomes: Sequence[Outcome], agents: int) -> dict[str, Any]:
    """From the matches of every ordered pair, row by row, which all had the same seed.

    A cell has the games in which its row took the first seat.
    """
    cells = [each.on_side(0) for each in outcomes]
    rows = [cells[at : at + agents] for at in range(0, len(cells), agents)]
    alone = _paired_mean(cells[:: agents + 1])
    mixed = _paired_mean([cell for at, cell in enumerate(cells) if at % (agents + 1)])
    return {
        "games": len(cells[0].returns),
        "returns": [[cell.mean_return for cell in row] for row in rows],
        "returns_ci95": [[list(cell.return_interval) for cell in row] for row in rows],
        "self_play_mean": alone.value,
        "self_play_ci95": list(alone.interval),
        "cross_play_mean": mixed.value,
        "cross_play_ci95": list(mixed.interval),
    }


def _paired_mean(cells: Sequence[Outcome]) -> Mean:
    """The nth games of all cells share their random numbers, so their mean is one sample."""
    by_game = np.mean([cell.returns for cell in cells], axis=0)
    return mean_of(by_game, max(cell.distinct for cell in cells))
