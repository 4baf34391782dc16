"""How much better each member could do with each partner."""

from collections.abc import Collection
from typing import Any

import numpy as np

from sparring.agents.weights import Arrays


class Regret:
    """The best recent return with a partner, of any member or of itself, minus a member's own."""

    def __init__(self, members: int, window: int) -> None:
        self._shape = (members, window)
        # By snapshot: each member's latest returns, newest last, and NaN where there is none.
        self._returns: dict[int, np.ndarray] = {}
        self.with_itself: dict[int, float] = {}

    def record(self, member: int, snapshot: int, mean_return: float, games: int) -> None:
        returns = self._returns.setdefault(snapshot, np.full(self._shape, np.nan, "f4"))[member]
        returns[:-games] = returns[games:]
        returns[-games:] = mean_return

    @property
    def unmeasured(self) -> list[int]:
        """The partners that have been played, and have not yet played themselves."""
        return sorted(self._returns.keys() - self.with_itself.keys())

    def table(self, ids: Collection[int]) -> np.ndarray:
        """By member and snapshot. One that a member has not met counts as its highest."""
        recent = np.full((self._shape[0], len(ids)), np.nan)
        for column, snapshot in enumerate(ids):
            if (returns := self._returns.get(snapshot)) is not None:
                recent[:, column] = np.ma.masked_invalid(returns).mean(1).filled(np.nan)
        itself = [self.with_itself.get(snapshot, np.nan) for snapshot in ids]
        regret = np.fmax.reduce([*recent, itself]) - recent
        met = np.isfinite(regret)
        return np.where(met, regret, regret.max(1, where=met, initial=0, keepdims=True))

    def keep_only(self, ids: Collection[int]) -> None:
        self._returns = {each: self._returns[each] for each in ids if each in self._returns}
        self.with_itself = {
            each: self.with_itself[each] for each in ids if each in self.with_itself
        }

    def inherit(self, parents: np.ndarray) -> None:
        self._returns = {each: returns[parents] for each, returns in self._returns.items()}

    def state(self) -> tuple[Arrays, Any]:
        arrays = {str(each): returns.copy() for each, returns in self._returns.items()}
        return arrays, list(self.with_itself.items())

    def restore(self, arrays: Arrays, with_itself: Any) -> None:
        """Under a new window, the latest games stay."""
        self._returns, self.with_itself = {}, dict(with_itself)
        for name, stored in arrays.items():
            overlap = min(stored.shape[1], self._shape[1])
            returns = self._returns[int(name)] = np.full(self._shape, np.nan, "f4")
            returns[:, -overlap:] = stored[:, -overlap:]
