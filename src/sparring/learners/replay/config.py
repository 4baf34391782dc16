"""The settings that off-policy learners share."""

from typing import Any, ClassVar

from pydantic import Field

from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec, Role
from sparring.learners.optimisers import OptimiserName
from sparring.learners.replay.ring import MAX_ROWS
from sparring.learners.replay.transitions import row_bytes
from sparring.learners.settings import LearnerConfig, log1m_range, log_range

# The default of the learners whose gradients pass through a continuous action.
SQUASHED_NETWORK = {"activation": "relu", "shared": False, "squashed": True}

_CAPACITY = 200_000
_DEFAULT_BYTES = 2 * 10**8  # large observations get fewer rows
_PPO_EPOCHS = 4  # the default round length assumes that each row is trained on this often


class ReplayConfig(LearnerConfig):
    optimiser: OptimiserName = Field(
        default="adam", description="`muon` orthogonalises hidden layers' updates"
    )
    lr: float = Field(default=3e-3, ge=0, description="initial learning rate")
    final_lr_share: float = Field(
        default=0.1,
        ge=0,
        description="final learning rate, as a fraction of the initial one",
    )
    discount: float = Field(
        default=0.99,
        ge=0,
        le=1,
        description="discount factor (gamma), applied once per move of a seat",
    )
    max_grad_norm: float = Field(
        default=10.0, gt=0, description="gradients are clipped to this global norm"
    )
    target_rate: float = Field(
        default=0.02, gt=0, le=1, description="soft update rate (tau) of the target network"
    )
    capacity: int = Field(
        default=_CAPACITY,
        ge=1,
        le=MAX_ROWS,
        description="replay buffer size in transitions, for each member and role",
    )
    warm_up: int = Field(
        default=1000, ge=0, le=10**9, description="steps collected before learning starts"
    )
    batch: int = Field(default=128, ge=1, le=2**20, description="transitions per gradient step")
    gradient_steps: int = Field(
        default=16, ge=1, le=10**6, description="gradient steps after each rollout"
    )
    replay_from: str | dict[str, str] | None = Field(
        default=None,
        description="a file of transitions to pre-fill the buffer with, or one for each role",
    )

    fixed: ClassVar[tuple[str, ...]] = (*LearnerConfig.fixed, "optimiser", "capacity")

    @staticmethod
    def capacity_for(spec: EnvSpec) -> int:
        fitting = _DEFAULT_BYTES // sum(row_bytes(role, 0) for role in spec.roles)
        return min(max(fitting // 1000 * 1000, 1000), _CAPACITY)

    @property
    def warm_up_steps(self) -> int:
        return self.warm_up

    def files_by_role(self, spec: EnvSpec) -> dict[str, str]:
        if isinstance(self.replay_from, str):
            return {spec.roles[0].name: self.replay_from}
        return self.replay_from or {}

    def check_game(self, spec: EnvSpec, game: str) -> None:
        roles = [role.name for role in spec.roles]
        ambiguous = isinstance(self.replay_from, str) and len(roles) > 1
        if ambiguous or not set(self.files_by_role(spec)) <= set(roles):
            raise UsageError(
                f"A file holds one role's play, and {game} has {', '.join(roles)}. "
                f"Say whose, as in learner.replay_from.{roles[0]}=FILE."
            )

    def default_search(self) -> dict[str, Any]:
        return {
            "lr": log_range(self.lr or 1e-3, 3),
            "discount": log1m_range(self.discount, 3),
            "target_rate": log_range(min(self.target_rate, 0.3), 3),
        }

    def rows_per_step(self, rollout_rows: int) -> float:
        return 4 * self.batch

    def round_scale(self, rollout_steps: int) -> float:
        return min(_PPO_EPOCHS * rollout_steps / (self.gradient_steps * self.batch), 1)

    def replay_bytes(self, role: Role, memory_size: int) -> int:
        return self.capacity * row_bytes(role, memory_size)


class ModelFreeConfig(ReplayConfig):
    n_step: int = Field(default=1, ge=1, le=64, description="length of n-step returns")
    sequence_length: int = Field(
        default=16, ge=1, le=1024, description="with `network.memory`, length of replayed sequences"
    )
    prioritised: bool = Field(default=False, description="sample transitions by their TD error")
    priority_alpha: float = Field(
        default=0.6, ge=0, le=1, description="priority exponent; 0 samples uniformly"
    )
    priority_beta: float = Field(
        default=0.4,
        ge=0,
        le=1,
        description="initial importance sampling exponent, which rises to 1 during training",
    )

    fixed: ClassVar[tuple[str, ...]] = (*ReplayConfig.fixed, "prioritised")

    def rows_per_step(self, rollout_rows: int) -> float:
        return 4 * max(self.batch, self.sequence_length + self.n_step)
