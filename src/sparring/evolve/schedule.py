"""Settings that change over a run, as a population found them."""

import itertools
from typing import Self

from pydantic import Field, model_validator

from sparring.core.settings import Settings


class Point(Settings):
    """The settings in force from `progress` until the next point."""

    progress: float = Field(ge=0, le=1)
    settings: dict[str, float]

    def __hash__(self) -> int:
        return hash((self.progress, frozenset(self.settings.items())))


class Schedule(Settings):
    """Piecewise constant in the share of the budget that has been spent."""

    points: tuple[Point, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        for earlier, later in itertools.pairwise(self.points):
            if later.progress <= earlier.progress:
                raise ValueError(
                    f"progress must ascend, but {later.progress} follows {earlier.progress}"
                )
            if uneven := later.settings.keys() ^ earlier.settings.keys():
                raise ValueError(f"give {', '.join(sorted(uneven))} at every point, or at none")
        return self

    def at(self, progress: float) -> dict[str, float]:
        """The settings of the last point reached, or of the first if none has been."""
        reached = (point for point in reversed(self.points) if point.progress <= progress)
        return dict(next(reached, self.points[0]).settings)
