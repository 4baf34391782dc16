"""The `env` section of the config."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from sparring.core.errors import UsageError
from sparring.core.settings import Settings
from sparring.core.spaces import EnvSpec, Kind


class EnvConfig(Settings):
    """Which game to play, and anything its adapter cannot infer."""

    id: str = Field(
        coerce_numbers_to_str=True,  # YAML reads the game 2048 as a number
        description="A pgx id, LIBRARY:ID, module:factory or file.py:factory",
    )
    kwargs: dict[str, JsonValue] = Field(
        default={}, description="Arguments for the game's class, parameters or factory"
    )
    kind: Kind | None = Field(
        default=None, description="competitive, cooperative or mixed; inferred if unset"
    )
    teams: tuple[tuple[int, ...], ...] | None = Field(
        default=None, description="Lists of seats that play together; inferred if unset"
    )
    workers: Literal["auto"] | Annotated[int, Field(ge=0, le=256)] = Field(
        default="auto", description="Processes that step a Python game; 0 keeps it in this one"
    )
    timeout: float = Field(
        default=30.0, gt=0, le=1e6, description="Seconds that a Python game or bot has for a step"
    )

    def __hash__(self) -> int:
        return hash((self.id, frozenset(self.kwargs), self.kind, self.teams))

    def amend(self, spec: EnvSpec) -> EnvSpec:
        """`spec` with this config's kind and teams, which must fit its seats."""
        teams = spec.teams if self.teams is None else self.teams
        seats = list(range(spec.seats))
        if teams is not None and not (
            all(teams) and sorted(seat for team in teams for seat in team) == seats
        ):
            raise UsageError(
                f"env.teams is {[list(team) for team in teams]}, but {self.id} has the seats "
                f"{seats}. Put each seat in exactly one team, and leave no team empty."
            )
        spec = spec.model_copy(update={"kind": self.kind or spec.kind, "teams": teams})
        if spec.is_scored and len(spec.sides) == 1:
            reason = "has one seat" if spec.seats == 1 else "has all its seats in one team"
            raise UsageError(
                f"{self.id} {reason}, so it cannot be {spec.kind}. Set env.kind=cooperative."
            )
        return spec
