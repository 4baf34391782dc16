"""The `learner` section of the config."""

from typing import Any, Literal

from pydantic import Field

from sparring.learners.optimisers import OptimiserName
from sparring.learners.settings import LearnerConfig, around, around_complement
from sparring.nets.config import NetworkConfig


class PPOConfig(LearnerConfig):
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

    def default_search(self) -> dict[str, Any]:
        return {
            "lr": around(self.lr or 1e-3, 4),
            "actor_weight": around(self.actor_weight or 1, 1.5),
            "critic_weight": around(self.critic_weight or 0.5, 3),
            "entropy_weight": around(self.entropy_weight or 1e-3, 2),
            "clip": around(self.clip, 2),
            "discount": around_complement(self.discount, 5),
            "gae_lambda": around_complement(self.gae_lambda, 2.5),
        }

    def check_run(self, network: NetworkConfig, envs: int, length: int) -> None:
        if self.minibatches > envs * length:
            raise ValueError(
                f"learner.minibatches is {self.minibatches}, but a rollout has only "
                f"{envs * length} steps. Lower it."
            )

    def rows_at_once(self, rollout_rows: int) -> float:
        return rollout_rows / self.minibatches
