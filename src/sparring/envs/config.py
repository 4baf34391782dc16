"""The `env` section of the config."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from sparring.core.errors import UsageError
from sparring.core.settings import Settings
from sparring.core.spaces import EnvSpec, Kind

_FACTS = {"perfect_information", "stakes_vary"}


class EnvConfig(Settings):
    """Which game to play, and anything its adapter cannot infer."""

    id: str = Field(
        coerce_numbers_to_str=True,  # YAML reads the game 2048 as a number
        description="A pgx id, LIBRARY:ID, module:factory, file.py:factory or exec:COMMAND",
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
    roles: tuple[tuple[int, ...], ...] | None = Field(
        default=None, description="Lists of seats that share a policy; inferred if unset"
    )
    show_seat: bool | None = Field(
        default=None, description="Whether a shared policy is told its seat; inferred if unset"
    )
    perfect_information: bool | None = Field(
        default=None, description="Whether every seat sees the whole game; hidden unless declared"
    )
    stakes_vary: bool | None = Field(
        default=None, description="Whether some wins pay more than others; measured if unset"
    )
    channels_first: bool | None = Field(
        default=None, description="Whether grids are (channels, rows, columns); inferred if unset"
    )
    workers: Literal["auto"] | Annotated[int, Field(ge=0, le=256)] = Field(
        default="auto", description="Processes that step a Python game; 0 keeps it in this one"
    )
    timeout: float = Field(
        default=30.0, gt=0, le=1e6, description="Seconds that a Python game or bot has for a step"
    )

    def __hash__(self) -> int:
        return hash((self.id, frozenset(self.kwargs), self.kind, self.teams))

    @property
    def is_complete(self) -> bool:
        """Whether nothing is left to infer."""
        has_sides = self.teams is not None or self.kind == "cooperative"
        return has_sides and None not in (self.kind, self.roles, self.show_seat)

    def with_inferred(self, spec: EnvSpec) -> "EnvConfig":
        """What a run stores. Inferring again might give another answer, as after an edit."""
        found = {
            "kind": spec.kind,
            "teams": spec.sides if spec.is_scored else spec.teams,
            "roles": tuple(role.seats for role in spec.roles),
            "show_seat": any(role.sees_seat for role in spec.roles),
        }
        return self.model_copy(update=found)

    def roles_in(self, declared: EnvSpec) -> list[tuple[int, ...]] | None:
        """This config's roles in order. Each must lie within one of the `declared`."""
        if self.roles is None:
            return None
        self._require_each_seat_once("role", self.roles, declared)
        for seats in self.roles:
            if len({declared.role_of(seat).name for seat in seats}) > 1:
                raise UsageError(
                    f"env.roles gives the seats {list(seats)} one policy, but their spaces differ. "
                    f"Split them, as in {[list(role.seats) for role in declared.roles]}."
                )
        return sorted(tuple(sorted(seats)) for seats in self.roles)

    def apply_to(self, spec: EnvSpec) -> EnvSpec:
        """`spec` with the facts that this config states. Its teams must fit the seats."""
        teams = spec.teams if self.teams is None else self.teams
        if teams is not None:
            self._require_each_seat_once("team", teams, spec)
        if self.is_complete and self.kind != "cooperative" and len(teams or ()) == spec.seats:
            teams = None  # every seat for itself
        stated = self.model_dump(include=_FACTS, exclude_none=True)
        spec = spec.model_copy(update={**stated, "kind": self.kind or spec.kind, "teams": teams})
        if self.channels_first is not None:
            spec = spec.with_layout(self.channels_first)
        if spec.is_scored and len(spec.sides) == 1:
            reason = "has one seat" if spec.seats == 1 else "has all its seats in one team"
            raise UsageError(
                f"{self.id} {reason}, so it cannot be {spec.kind}. Set env.kind=cooperative."
            )
        return spec

    def _require_each_seat_once(
        self, what: str, groups: tuple[tuple[int, ...], ...], spec: EnvSpec
    ) -> None:
        seats = list(range(spec.seats))
        if not (all(groups) and sorted(seat for group in groups for seat in group) == seats):
            raise UsageError(
                f"env.{what}s is {[list(group) for group in groups]}, but {self.id} has the seats "
                f"{seats}. Put each seat in exactly one {what}, and leave no {what} empty."
            )
