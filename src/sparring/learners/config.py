"""The settings of PPO and POCA."""

from typing import Any, Literal

from pydantic import Field

from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec
from sparring.learners.optimisers import OptimiserName
from sparring.learners.settings import LearnerConfig, log1m_range, log_range
from sparring.learners.signals import Signals
from sparring.nets.config import NetworkConfig


class PPOConfig(LearnerConfig):
    fixed = (*LearnerConfig.fixed, "optimiser", "average")

    kind: Literal["ppo"] = Field(default="ppo", description="the algorithm")
    optimiser: OptimiserName = Field(
        default="adam", description="`muon` orthogonalises hidden layers' updates"
    )
    lr: float = Field(default=1e-3, ge=0, description="initial learning rate")
    final_lr_share: float = Field(
        default=0.0, ge=0, description="final learning rate, as a fraction of the initial one"
    )
    discount: float = Field(
        default=0.99,
        ge=0,
        le=1,
        description="discount factor (gamma), applied once per move of a seat",
    )
    gae_lambda: float = Field(
        default=0.95, ge=0, le=1, description="lambda of generalised advantage estimation (GAE)"
    )
    clip: float = Field(
        default=0.2, gt=0, description="PPO's clipping range for the probability ratio"
    )
    entropy_weight: float = Field(
        default=0.01, ge=0, description="initial weight of the entropy bonus"
    )
    final_entropy_share: float = Field(
        default=1.0,
        ge=0,
        description="entropy bonus at the end of training, as a fraction of `entropy_weight`",
    )
    uniform_pull: float = Field(
        default=0.0,
        ge=0,
        description="weight of a KL penalty towards uniform play, which keeps every move in reach; "
        "it falls with the entropy bonus",
    )
    actor_weight: float = Field(default=1.0, ge=0, description="weight of the policy loss")
    critic_weight: float = Field(default=0.5, ge=0, description="weight of the value loss")
    max_grad_norm: float = Field(
        default=1.0, gt=0, description="gradients are clipped to this global norm"
    )
    epochs: int = Field(default=4, ge=1, le=1000, description="passes over each rollout")
    minibatches: int = Field(
        default=4,
        ge=1,
        description="minibatches per epoch; fewer if opponents made some of the moves",
    )
    sequence_length: int = Field(
        default=64,
        ge=1,
        description="with `network.memory`, approximate length of backpropagation through time",
    )
    average: bool = Field(
        default=False, description="save a running average of recent weights in snapshots"
    )
    average_pull: float = Field(
        default=0.1,
        ge=0,
        description="with `average`, weight of the KL penalty towards the averaged policy",
    )
    signals: Signals = Signals()

    @classmethod
    def defaults(cls, spec: EnvSpec) -> dict[str, Any] | None:
        return None  # the presets are written for PPO

    @property
    def signal_names(self) -> list[str]:
        return list(self.signals.used)

    def memory_copies(self, network: NetworkConfig) -> int:
        return 1 if network.shared else 2

    def check_game(self, spec: EnvSpec, game: str) -> None:
        if self.signals.shaping and "shaping" not in spec.signals:
            raise UsageError(
                f"learner.signals.shaping is refused: {game} offers no shaped reward. Remove it, "
                "or try learner.signals.curiosity.weight=1."
            )

    def check_network(self, network: NetworkConfig, spec: EnvSpec) -> None:
        if network.squashed and any(role.action.bounds for role in spec.roles):
            raise UsageError(
                f"{self.kind} cannot train squashed actions, and network.squashed is set, by the "
                "config or by an agent in init_from or league.include. Set learner.kind=sac, or "
                "leave that out."
            )

    def default_search(self) -> dict[str, Any]:
        return {
            "lr": log_range(self.lr or 1e-3, 4),
            "actor_weight": log_range(self.actor_weight or 1, 1.5),
            "critic_weight": log_range(self.critic_weight or 0.5, 3),
            "entropy_weight": log_range(self.entropy_weight or 1e-3, 2),
            "clip": log_range(self.clip, 2),
            "discount": log1m_range(self.discount, 5),
            "gae_lambda": log1m_range(self.gae_lambda, 2.5),
        }

    def check_run(self, network: NetworkConfig, envs: int, length: int) -> None:
        if self.minibatches > envs * length:
            raise ValueError(
                f"learner.minibatches is {self.minibatches}, but a rollout has only "
                f"{envs * length} steps. Lower it."
            )

    def rows_per_step(self, rollout_rows: int) -> float:
        return rollout_rows / self.minibatches


class POCAConfig(PPOConfig):
    kind: Literal["poca"] = Field(default="poca", description="the algorithm")  # type: ignore[assignment]

    @classmethod
    def credit_teams(cls, spec: EnvSpec) -> tuple[int, ...]:
        team = {seat: index for index, seats in enumerate(_teams(spec)) for seat in seats}
        return tuple(team[seat] for seat in range(spec.seats))

    @classmethod
    def incompatibility(cls, spec: EnvSpec) -> str | None:
        if spec.seats == 1:
            return "it credits teammates, and this game has one seat"
        if all(len(seats) == 1 for seats in _teams(spec)):
            return "it credits teammates, and no seat here has any (env.teams can name them)"
        if not spec.simultaneous:
            return "its critic compares teammates' moves in one step, and these seats take turns"
        for seats in _teams(spec):
            if len(roles := sorted({spec.role_of(seat).name for seat in seats})) > 1:
                return f"its critic needs teammates of one role, but {', '.join(roles)} team up"
        return None


def _teams(spec: EnvSpec) -> tuple[tuple[int, ...], ...]:
    return spec.sides if spec.is_scored else (tuple(range(spec.seats)),)
