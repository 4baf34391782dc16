"""The `league` section of the config."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec
from sparring.league.samplers.own import try_out
from sparring.league.samplers.registry import SAMPLERS
from sparring.league.settings import SamplerSettings
from sparring.runs.agent_names import names_bot, searches


class LeagueConfig(SamplerSettings):
    self_share: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="fraction of games played against the current agent instead of a snapshot",
    )
    snapshot_every: int = Field(default=1, ge=1, description="rounds between snapshots")
    opponents: int = Field(
        default=4, ge=1, le=256, description="snapshots that each member plays against in a round"
    )
    cache: int = Field(default=32, ge=0, description="snapshots cached in memory")
    include: tuple[str, ...] = Field(
        default=(),
        description="trained agents, bots or `DIR@all` to add as opponents from the start",
    )
    included_share: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="fraction of the opponents that are drawn from `include` alone",
    )
    frozen: bool = Field(default=False, description="train only against the agents in `include`")
    mixture: bool = Field(
        default=False,
        description="distil the snapshots' Nash mixture into the champion, if it is harder to beat",
    )

    @property
    def offered(self) -> int:
        """How many snapshots new games draw from."""
        return 0 if self.sampler == "self" or self.self_share == 1 else self.opponents

    @property
    def is_thinned(self) -> bool:
        return self.eviction is None

    @property
    def uses_priorities(self) -> bool:
        return self.chosen.reads_priorities or self.eviction_rule == "priority"

    @property
    def bots(self) -> list[str]:
        return list(filter(names_bot, self.include))

    @property
    def slots(self) -> int:
        """Snapshots on the device: those offered, and as many again for games still in progress."""
        return 2 * self.offered

    @field_validator("include")
    @classmethod
    def _refuse_search(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if name := next(filter(searches, names), None):
            raise ValueError(
                f"{name} searches, which is too slow for an opponent in training; to measure "
                "against it, name it in eval.against"
            )
        return names

    @model_validator(mode="after")
    def _check_included(self) -> Self:
        if self.frozen and not self.include:
            raise ValueError("a frozen league needs opponents; name them in league.include")
        if self.include and not self.offered:
            raise ValueError(
                "the included agents would never be played; choose a league.sampler other than "
                "self, and a league.self_share below 1"
            )
        return self

    def check_game(self, spec: EnvSpec, game: str) -> None:
        if spec.seats == 1 and self.sampler != "self":
            raise UsageError(
                f"{game} has one seat, so there are no opponents for a league to pick. "
                "Leave league.sampler as self, and league.include empty."
            )
        if not spec.is_scored and self.chosen.needs_wins:
            others = [name for name, sampler in SAMPLERS.items() if not sampler.needs_wins]
            raise UsageError(
                f"league.sampler={self.sampler} needs wins and losses, and {game} is "
                f"cooperative. Use one of {', '.join(others)}."
            )
        try_out(self.chosen, self)
