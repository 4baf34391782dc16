"""Whom to play next, and whom to drop.

Each rule is written once over an array namespace `xp`: NumPy for the league on disk, `jax.numpy`
for the pool on the device. So nothing here branches on an array's value or changes its shape.
"""

import difflib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field, ValidationError, field_validator

from sparring.core.errors import UsageError
from sparring.core.settings import Settings, first_fault

Array = Any  # a NumPy or JAX array over slots; JAX's type cannot be named without importing it
Namespace = Any

WINDOW = 10  # how many of the newest snapshots the `window` sampler draws from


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
    def eviction_rule(self) -> str:
        """The rule in force."""
        return self.eviction or ("priority" if self.draws_in_proportion else "oldest")

    @property
    def draws_in_proportion(self) -> bool:
        """Whether a priority is a share of the draws, and so cannot be negative."""
        return self.sampler in ("plr", "nash")

    @property
    def standalone_share(self) -> float:
        """The `newest_share` to use where the newest snapshot stands in for the current weights."""
        if self.sampler != "window":
            return 0.0
        return 0.5 if self.self_share is None else self.self_share


class Stats(NamedTuple):
    """What one learner knows of each slot. Slots may come in any order."""

    ids: Array  # integers that grow with time; -1 marks an empty slot
    win_rate: Array  # the learner's, with par at 0.5; 0 before any game
    priority: Array
    age: Array  # draws and adds since the slot was last used


Rule = Callable[[Stats, SamplerSettings, Namespace], Array]


def probabilities(
    stats: Stats, settings: SamplerSettings, xp: Namespace = np, *, newest_share: float = 0.0
) -> Array:
    """Each slot's chance of being drawn: 0 for an empty slot, and all 0 if every slot is empty.

    `newest_share` of the draws are set aside for the newest snapshot. A trainer, which plays its
    current weights itself, leaves it at 0.
    """
    chances = _normalised(SAMPLERS[settings.sampler](stats, settings, xp), stats, xp)
    return (1 - newest_share) * chances + newest_share * _newest(stats, settings, xp)


def aged(stats: Stats, used_mask: Array, xp: Namespace = np) -> Stats:
    """After a draw or an add: used slots go to age 0 and the rest gain 1, unless none was used."""
    older = xp.where(used_mask | (stats.ids < 0), 0, stats.age + 1)
    return stats._replace(age=xp.where(xp.any(used_mask), older, stats.age))


def eviction_slot(
    stats: Stats, settings: SamplerSettings, protected_mask: Array = None, xp: Namespace = np
) -> Array:
    """The slot for a newcomer: an empty one if there is one, and -1 if all are protected."""
    empty = stats.ids < 0
    allowed = ~empty if protected_mask is None else ~empty & ~protected_mask
    worth = EVICTIONS[settings.eviction_rule](stats, settings, xp)
    least = allowed & (worth <= xp.min(xp.where(allowed, worth, xp.max(worth))))
    oldest = xp.argmin(xp.where(least, stats.ids, xp.max(stats.ids) + 1))
    return xp.where(xp.any(empty), xp.argmax(empty), xp.where(xp.any(allowed), oldest, -1))


def _normalised(weights: Array, stats: Stats, xp: Namespace, fallback: Array = None) -> Array:
    """Weights as probabilities over the filled slots; `fallback`, or uniform, if all are 0."""
    filled = stats.ids >= 0
    if fallback is None:
        fallback = filled / xp.maximum(xp.sum(filled), 1)
    weights = xp.where(filled, weights, 0.0)
    total = xp.sum(weights)
    return xp.where(total > 0, weights / xp.where(total > 0, total, 1), fallback)


def _newest(stats: Stats, settings: SamplerSettings, xp: Namespace) -> Array:
    return xp.where((stats.ids == xp.max(stats.ids)) & (stats.ids >= 0), 1.0, 0.0)


def _uniform(stats: Stats, settings: SamplerSettings, xp: Namespace) -> Array:
    return xp.ones(stats.ids.shape)


def _window(stats: Stats, settings: SamplerSettings, xp: Namespace) -> Array:
    return xp.where(stats.ids >= xp.sort(stats.ids)[-WINDOW:][0], 1.0, 0.0)


def _pfsp(stats: Stats, settings: SamplerSettings, xp: Namespace) -> Array:
    return xp.clip(1.0 - stats.win_rate, 0.0, 1.0) ** settings.exponent + settings.smoothing


def _softmax(stats: Stats, settings: SamplerSettings, xp: Namespace) -> Array:
    priority = xp.where(stats.ids >= 0, stats.priority, xp.min(stats.priority))
    return xp.exp((priority - xp.max(priority)) / settings.temperature)


def _plr(stats: Stats, settings: SamplerSettings, xp: Namespace) -> Array:
    # Scaled to a largest value of 1, the power can neither overflow nor vanish everywhere.
    scaled = _in_proportion(stats, settings, xp)
    by_priority = _normalised(scaled ** (1 / settings.temperature), stats, xp)
    by_age = _normalised(stats.age, stats, xp, fallback=by_priority)
    return (1 - settings.staleness) * by_priority + settings.staleness * by_age


def _in_proportion(stats: Stats, settings: SamplerSettings, xp: Namespace) -> Array:
    priority = xp.where(stats.ids >= 0, xp.maximum(stats.priority, 0.0), 0.0)
    top = xp.max(priority)
    return priority / xp.where(top > 0, top, 1)


def _registered(name: str, registry: Mapping[str, Rule], what: str) -> str:
    if name.lower() not in registry:
        raise ValueError(f"there is no {what} {name!r}; choose from {', '.join(registry)}")
    return name.lower()


# A sampler gives weights of at least 0. `probabilities` masks the empty slots and normalises.
SAMPLERS: dict[str, Rule] = {
    "self": _newest,
    "fsp": _uniform,
    "uniform": _uniform,
    "pfsp": _pfsp,
    "window": _window,
    "softmax": _softmax,
    "plr": _plr,
    "nash": _in_proportion,  # the priorities hold the mixture, which compiled code cannot solve for
}

# An eviction rule gives each slot's worth. The least goes, and the oldest among equals.
EVICTIONS: dict[str, Rule] = {
    "oldest": lambda stats, settings, xp: stats.ids,
    "priority": lambda stats, settings, xp: stats.priority,
    "probability": probabilities,
}
