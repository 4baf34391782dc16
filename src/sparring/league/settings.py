"""The settings of a league or a pool."""

import difflib
from collections.abc import Collection
from typing import Any, Self

from pydantic import Field, ValidationError, field_validator

from sparring.core.errors import UsageError
from sparring.core.references import fresh_reference, is_reference
from sparring.core.settings import first_error
from sparring.league.samplers.contract import Options, Sampler
from sparring.league.samplers.own import own_sampler, try_out
from sparring.league.samplers.registry import SAMPLERS

EVICTIONS = ("oldest", "priority", "probability")


class SamplerSettings(Options):
    """How snapshots are sampled and evicted."""

    self_share: float | None = Field(
        default=None, ge=0, le=1, description="Fraction of games against the current policy"
    )
    eviction: str | None = Field(
        default=None,
        description="Which snapshot a full league removes; by default, depends on the sampler",
    )
    capacity: int = Field(default=100, ge=1, description="Maximum number of snapshots kept")

    @field_validator("sampler")
    @classmethod
    def _known_sampler(cls, name: str) -> str:
        if is_reference(name):
            return name
        return _registered(name, SAMPLERS, "sampler", "; or name your own as FILE.py:NAME")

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
        if callable(sampler := keywords.get("sampler")) or is_reference(str(sampler)):
            keywords["sampler"] = fresh_reference(sampler)
        try:
            settings = cls(**keywords)
        except ValidationError as error:
            name, cause = first_error(error)
            raise UsageError(f"{name}={keywords[name]!r} is not valid: {cause}.") from None
        try_out(settings.chosen, settings)
        return settings

    @property
    def chosen(self) -> Sampler:
        return SAMPLERS.get(self.sampler) or own_sampler(self.sampler)

    @property
    def eviction_rule(self) -> str:
        """`eviction`, or the sampler's default."""
        return self.eviction or ("priority" if self.draws_in_proportion else "oldest")

    @property
    def is_thinned(self) -> bool:
        """Whether eviction spreads the snapshots over the league's history, as a run's does."""
        return False

    @property
    def draws_in_proportion(self) -> bool:
        """Whether sampling is proportional to priority, which then cannot be negative."""
        return self.chosen.in_proportion

    @property
    def standalone_share(self) -> float:
        """The `newest_share` to use where the newest snapshot stands in for the current weights."""
        if self.chosen.newest_share is None:
            return 0.0
        return self.chosen.newest_share if self.self_share is None else self.self_share


def _registered(name: str, registry: Collection[str], what: str, other: str = "") -> str:
    if name.lower() not in registry:
        raise ValueError(f"there is no {what} {name!r}; choose from {', '.join(registry)}{other}")
    return name.lower()
