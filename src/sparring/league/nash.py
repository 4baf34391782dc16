"""The mixture of players that is hardest to beat."""

import numpy as np
from numpy.typing import ArrayLike

from sparring.core.errors import UsageError
from sparring.league.frameworks import to_numpy

_NEGLIGIBLE = 1e-9  # the solver's rounding


def nash_mixture(payoffs: ArrayLike) -> np.ndarray:
    """Return the mixture of rows whose worst expected payoff against any column is highest.

    `payoffs[i][j]` is what player i gets against player j, on any scale where more is better. The
    table must be square and finite. Players with equal rows get equal probabilities.
    """
    from scipy.optimize import linprog  # slow to import, and most runs never need it

    rows, row_of, copies = np.unique(
        _checked(payoffs), axis=0, return_inverse=True, return_counts=True
    )
    rows = (rows - rows.min()) / (np.ptp(rows) or 1)
    count, columns = rows.shape
    # Over (mixture, value): the highest value that the mixture reaches against every column.
    solution = linprog(
        c=[*np.zeros(count), -1],
        A_ub=np.column_stack([-rows.T, np.ones(columns)]),
        b_ub=np.zeros(columns),
        A_eq=[[*np.ones(count), 0]],
        b_eq=[1],
    ).x[:count]
    mixture = (np.where(solution > _NEGLIGIBLE, solution, 0) / copies)[row_of.ravel()]
    return mixture / mixture.sum()


def _checked(payoffs: ArrayLike) -> np.ndarray:
    try:
        table = to_numpy(payoffs).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise UsageError("payoffs must be a square table of numbers, a row a player.") from None
    if table.ndim != 2 or table.shape[0] != table.shape[1] or not table.size:
        raise UsageError(
            f"payoffs needs a row and a column for each player, but has shape {table.shape}."
        )
    if len(bad := np.argwhere(~np.isfinite(table))):
        row, column = bad[0]
        raise UsageError(
            f"payoffs[{row}][{column}] is {table[row, column]}. Every entry must be finite; "
            "give a pair that has not met the payoff of a draw."
        )
    return table
