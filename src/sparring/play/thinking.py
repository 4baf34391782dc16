"""Search for as long as a person will wait."""

import dataclasses
from typing import NamedTuple, Self

from sparring.agents.saved import SavedAgent
from sparring.players import SearchPlayer
from sparring.rollout.runtime import EnvRuntime
from sparring.search.run import require_searchable

_SECONDS = 0.8
_MOST_SIMULATIONS = 50_000  # which bounds the memory
_PER_SECOND = 1000  # simulations, where the clock must not decide


class Thinking(NamedTuple):
    search: SearchPlayer
    is_repeatable: bool

    @classmethod
    def of(cls, network: SavedAgent | None, runtime: EnvRuntime, is_repeatable: bool) -> Self:
        """Raises a UsageError that says why, if the game or the network allows no search."""
        require_searchable(runtime.spec)
        if network is None:  # only for hints, so the game need not be tested until one is asked for
            return cls(SearchPlayer(None, 1), is_repeatable)
        runtime.require_fit(search := SearchPlayer.of(*network[:2], 1))
        return cls(search, is_repeatable)

    def player(self, seconds: float = _SECONDS) -> SearchPlayer:
        if self.is_repeatable:
            return dataclasses.replace(self.search, simulations=round(_PER_SECOND * seconds))
        return dataclasses.replace(self.search, simulations=_MOST_SIMULATIONS, seconds=seconds)
