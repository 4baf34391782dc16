"""How well cooperative agents play with one another, beside how well they play with themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.evaluation.outcome import Mean, Outcome, mean_of


def cross_play(outcomes: Sequence[Outcome], agents: int) -> dict[str, Any]:
    """From the matches of every ordered pair, row by row, which all had the same deals.

    A cell has the games in which its row took the first seat.
    """
    cells = [each.on_side(0) for each in outcomes]
    rows = [cells[at : at + agents] for at in range(0, len(cells), agents)]
    alone = _over_deals(cells[:: agents + 1])
    mixed = _over_deals([cell for at, cell in enumerate(cells) if at % (agents + 1)])
    return {
        "games": len(cells[0].returns),
        "returns": [[cell.mean_return for cell in row] for row in rows],
        "returns_ci95": [[list(cell.return_interval) for cell in row] for row in rows],
        "self_play_mean": alone.value,
        "self_play_ci95": list(alone.interval),
        "cross_play_mean": mixed.value,
        "cross_play_ci95": list(mixed.interval),
    }


def _over_deals(cells: Sequence[Outcome]) -> Mean:
    """Cells that share a deal share its luck, so a deal's mean over them is one sample."""
    by_deal = np.mean([cell.returns for cell in cells], axis=0)
    return mean_of(by_deal, max(cell.distinct for cell in cells))
