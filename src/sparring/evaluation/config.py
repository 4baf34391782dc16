"""The `eval` section of the config."""

from pydantic import Field

from sparring.core.settings import Settings

MAX_STEPS = 100_000


class EvalConfig(Settings):
    against: tuple[str, ...] = Field(
        default=(), description="agents that every round is measured against"
    )
    games: int = Field(
        default=64, ge=1, le=1_000_000, description="games for each member and opponent"
    )
    every: int | None = Field(
        default=None, ge=1, description="rounds between evaluations; unset: as often as is cheap"
    )
    greedy: bool = Field(default=False, description="rate the likeliest moves, not sampled ones")
    opening_moves: int = Field(
        default=0,
        ge=0,
        le=10_000,
        description="random moves that open each game, to vary greedy play",
    )
    max_steps: int = Field(
        default=MAX_STEPS, ge=1, le=10**9, description="a longer game is cut, and has no result"
    )

    @property
    def temperature(self) -> float:
        return float(not self.greedy)
