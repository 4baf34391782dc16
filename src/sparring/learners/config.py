"""The `learner` section of the config."""

from typing import Literal

from pydantic import Field

from sparring.core.settings import Settings
from sparring.core.spaces import EnvSpec
from sparring.learners.optimisers import OptimiserName


class PPOConfig(Settings):
    """Every float here is data to the compiled program, and so can be evolved."""

    kind: Literal["ppo"] = Field(default="ppo", description="the algorithm")
    optimiser: OptimiserName = Field(
        default="adam", description="`muon` orthogonalises the updates of hidden layers"
    )
    lr: float = Field(default=1e-3, ge=0, description="learning rate at the start of the budget")
    final_lr_share: float = Field(default=0.0, ge=0, description="share of `lr` left at its end")
    discount: float = Field(default=0.99, ge=0, le=1, description="applied once a decision")
    gae_lambda: float = Field(default=0.95, ge=0, le=1, description="applied once a decision")
    clip: float = Field(
        default=0.2, gt=0, description="how far a probability ratio may usefully move"
    )
    entropy_weight: float = Field(default=0.01, ge=0, description="entropy bonus at the start")
    final_entropy_share: float = Field(
        default=1.0, ge=0, description="share of `entropy_weight` left at the end"
    )
    actor_weight: float = Field(default=1.0, ge=0, description="weight of the clipped objective")
    critic_weight: float = Field(default=0.5, ge=0, description="weight of the value loss")
    max_grad_norm: float = Field(default=1.0, gt=0, description="longer gradients are scaled down")
    epochs: int = Field(default=4, ge=1, le=1000, description="passes over each rollout")
    minibatches: int = Field(
        default=4, ge=1, description="a pass; fewer where opponents made some of the moves"
    )

    def continuous(self) -> dict[str, float]:
        return {name: value for name, value in self if isinstance(value, float)}

    def check_game(self, spec: EnvSpec, game: str) -> None:
        """Refuse a game that these settings cannot train on."""
