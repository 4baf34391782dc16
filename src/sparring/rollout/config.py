"""The `rollout` section of the config."""

from pydantic import Field

from sparring.core.settings import Settings


class RolloutConfig(Settings):
    envs: int = Field(64, ge=1, description="environments per member")
    length: int = Field(128, ge=1, description="steps of each environment per update")
    updates: int = Field(16, ge=1, le=1_000_000, description="updates per round")
    opening_moves: int = Field(
        0, ge=0, le=10_000, description="the most random moves that open a training game"
    )
    opening_share: float = Field(
        0.5, ge=0, le=1, description="share of training games that open at random"
    )
