"""The values a setting may take, and the unit coordinates in which evolvers move it."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float
from pydantic import ValidationError, field_validator, model_validator

from sparring.core.errors import UsageError
from sparring.core.settings import Settings, first_error


class Range(Settings):
    """The values that a setting may take. A dict with the same keys works too."""

    low: float
    """The lower bound, which must be below `high`."""
    high: float
    """The upper bound."""
    scale: Literal["linear", "log", "log1m"] = "linear"
    """`log` spaces values evenly in log(x), and `log1m` in log(1 - x), which suits a discount."""

    @field_validator("scale", mode="before")
    @classmethod
    def _ignore_case(cls, scale: Any) -> Any:
        return scale.lower() if isinstance(scale, str) else scale

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if max(abs(self.low), abs(self.high)) > float(np.finfo(np.float32).max) / 2:
            raise ValueError("the bounds are too large for float32")
        # Settings are float32, in which 1 - 1e-9 is 1 and 1e-50 is 0.
        low, high = np.float32(self.low), np.float32(self.high)
        if low >= high:
            raise ValueError(f"low ({low:g}) must be below high ({high:g})")
        if self.scale == "log" and low < np.finfo(np.float32).tiny:
            raise ValueError(f"the log scale needs low above 0, not {low:g}; try scale: linear")
        if self.scale == "log1m" and high >= 1:
            raise ValueError(f"the log1m scale needs high below 1, not {high:g}; try scale: linear")
        return self

    def to_unit(self, value: Float[ArrayLike, "*shape"]) -> Float[Array, "*shape"]:
        """Map `low` to 0 and `high` to 1. Values outside the range are clipped to it."""
        start, stop = self._warp(self.low), self._warp(self.high)
        return (self._warp(jnp.clip(value, self.low, self.high)) - start) / (stop - start)

    def from_unit(self, unit: Float[ArrayLike, "*shape"]) -> Float[Array, "*shape"]:
        """Invert `to_unit`. The result is clipped to the range."""
        start, stop = self._warp(self.low), self._warp(self.high)
        value = start + jnp.asarray(unit, jnp.float32) * (stop - start)
        if self.scale == "log":
            value = jnp.exp(value)
        elif self.scale == "log1m":
            value = -jnp.expm1(value)
        return jnp.clip(value, self.low, self.high)

    def _warp(self, value: Float[ArrayLike, "*shape"]) -> Float[Array, "*shape"]:
        value = jnp.asarray(value, jnp.float32)
        if self.scale == "log":
            return jnp.log(value)
        return jnp.log1p(-value) if self.scale == "log1m" else value


Search = Mapping[str, Range | Mapping[str, Any]]


def ranges_of(search: Search) -> tuple[tuple[str, Range], ...]:
    """Checked, hashable, and in order of name, so that a dict's order cannot change a draw."""
    ranges = []
    for name in sorted(search):
        try:
            ranges.append((name, Range.model_validate(search[name])))
        except ValidationError as error:
            part, cause = first_error(error)
            where = f"{name}.{part}" if part else name
            raise UsageError(
                f"Cannot search {where}: {cause}. A range is {{low, high, scale}}."
            ) from None
    return tuple(ranges)
