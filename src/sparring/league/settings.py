"""The settings of a league or a pool."""

import difflib
from collections.abc import Collection
from typing import Any, Self

from pydantic import Field, ValidationError, field_validator

from sparring.core.errors import UsageError
from sparring.core.settings import Settings, first_fault
from sparring.league.choosing import EVICTIONS
from sparring.league.samplers.contract import Sampler
from sparring.league.samplers.registry import SAMPLERS


class SamplerSettings(Settings):
    """How snapshots are drawn and evicted."""

    sampler: str = Field(default="pfsp", description="How opponents are drawn from the snapshots")
    exponent: float = Field(
        default=2.0, ge=0, description="pfsp: how strongly hard opponents are preferred"
    )
    smoothing: float = Field(
        default=0.01, ge=0, description="pfsp: the weight that a beaten opponent keeps"
    )
    results_window: int = Field(
        default=128, ge=1, description="How many of the latest games a win rate is taken over"
    )
    temperature: float = Field(
        default=1.0, gt=0, description="plr, softmax: lower favours high priorities more"
    )
    staleness: float = Field(
        default=0.3, ge=0, le=1, description="plr: the share of draws that go by time unplayed"
    )
    self_share: float | None = Field(
        default=None, ge=0, le=1, description="The share of games against the current weights"
    )
    eviction: str | None = Field(
        default=None, description="Who leaves a full league; unset: as suits the sampler"
    )
    capacity: int = Field(default=100, ge=1, description="How many snapshots are kept")

    @field_validator("sampler")
    @classmethod
    def _known_sampler(cls, name: str) -> str:
        return _registered(name, SAMPLERS, "sampler")

    @field_validator("eviction")
    @classmethod
    def _known_eviction(cls, name: str | None) -> str | None:
        return None if name is None else _registered(name, EVICTIONS, "eviction rule")

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        """For `League` and `Pool`, whose callers should see our errors and not Pydantic's."""
        for name in keywords.keys() - cls.model_fields.keys():
            nearest = difflib.get_close_matches(name, cls.model_fields, n=1)
            hint = f"Did you mean {nearest[0]}? " if nearest else ""
            raise UsageError(
                f"There is no setting {name!r}. {hint}"
                f"The sampler's options are {', '.join(cls.model_fields)}."
            )
        try:
            return cls(**keywords)
        except ValidationError as error:
            name, cause = first_fault(error)
            raise UsageError(f"{name}={keywords[name]!r} is not valid: {cause}.") from None

    @property
    def chosen(self) -> Sampler:
        return SAMPLERS[self.sampler]

    @property
    def eviction_rule(self) -> str:
        """The rule in force."""
        return self.eviction or ("priority" if self.draws_in_proportion else "oldest")

    @property
    def is_thinned(self) -> bool:
        """Whether eviction spreads the snapshots over the league's history, as a run's does."""
        return False

    @property
    def draws_in_proportion(self) -> bool:
        """Whether a priority is a share of the draws, and so cannot be negative."""
        return self.chosen.in_proportion

    @property
    def standalone_share(self) -> float:
        """The `newest_share` to use where the newest snapshot stands in for the current weights."""
        if self.chosen.newest_share is None:
            return 0.0
        return self.chosen.newest_share if self.self_share is None else self.self_share


def _registered(name: str, registry: Collection[str], what: str) -> str:
    if name.lower() not in registry:
        raise ValueError(f"there is no {what} {name!r}; choose from {', '.join(registry)}")
    return name.lower()
