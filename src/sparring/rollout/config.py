"""The `rollout` section of the config."""

from pydantic import Field

from sparring.core.settings import Settings


class RolloutConfig(Settings):
    envs: int = Field(default=64, ge=1, description="environments per member")
    length: int = Field(default=128, ge=1, description="steps of each environment per update")
    updates: int = Field(default=16, ge=1, le=1_000_000, description="updates per round")
    opening_moves: int = Field(
        default=0, ge=0, le=10_000, description="the most random moves that open a training game"
    )
    opening_share: float = Field(
        default=0.5, ge=0, le=1, description="share of training games that open at random"
    )
