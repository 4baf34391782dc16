"""The `partners` section of the config."""

from itertools import pairwise

from pydantic import Field, field_validator

from sparring.config.league import LeagueConfig
from sparring.core.errors import UsageError
from sparring.core.settings import Settings
from sparring.core.spaces import EnvSpec

MOST_CYCLES = 256


class PartnersConfig(Settings):
    count: int = Field(default=0, ge=0, le=64, description="new partners to train in each cycle")
    cycles: int = Field(
        default=1,
        ge=1,
        le=MOST_CYCLES,
        description="how many times to train new partners and then the main agent",
    )
    share: float = Field(
        default=0.5, gt=0, lt=1, description="fraction of the budget spent on training partners"
    )
    stages: tuple[float, ...] = Field(
        default=(0.1, 0.4, 1.0),
        min_length=1,
        max_length=8,
        description="when a partner is saved to the pool, as fractions of its training",
    )

    @field_validator("stages")
    @classmethod
    def _rising_to_one(cls, stages: tuple[float, ...]) -> tuple[float, ...]:
        if stages[-1] != 1 or not all(a < b for a, b in pairwise((0, *stages))):
            raise ValueError("they must rise from above 0 to 1, as in [0.1, 0.4, 1]")
        return stages

    @property
    def turn(self) -> float:
        """One partner's share of the budget."""
        return self.share / (self.cycles * self.count)

    @property
    def shortest_phase(self) -> float:
        """The share of the budget of a partner's shortest stage, or of the main agent's turn."""
        stage = min(end - start for start, end in pairwise((0, *self.stages)))
        return min(stage * self.turn, (1 - self.share) / self.cycles)

    def joining(self, members: int) -> int:
        """How many snapshots a cycle adds to the pool."""
        return self.count * len(self.stages) * members

    def check_game(self, spec: EnvSpec, game: str) -> None:
        if self.count and (spec.is_scored or spec.seats == 1):
            cause = f"is {spec.kind}" if spec.is_scored else "has one seat"
            other_fix = ", or set env.kind=cooperative if its seats share a goal" * spec.is_scored
            raise UsageError(
                f"Partners are for cooperative games of several seats, and {game} {cause}. "
                f"Leave out the preset and partners.count{other_fix}."
            )

    def check_league(self, league: LeagueConfig, members: int) -> None:
        if not league.offered:
            raise ValueError(
                "The partners would never be played. Choose a league.sampler other than self, "
                "such as uniform or plr, and a league.self_share below 1."
            )
        joining = self.joining(members)
        if joining + len(league.include) >= league.capacity:
            raise ValueError(
                f"A cycle adds {joining} snapshots of partners, and league.capacity is "
                f"{league.capacity}. Raise it above {joining + len(league.include)}, or lower "
                "partners.count."
            )
