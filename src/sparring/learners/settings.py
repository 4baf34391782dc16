"""The base class of every learner's config, with the hooks that the trainer calls."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from pydantic import ConfigDict

from sparring.core.settings import Settings
from sparring.core.spaces import EnvSpec, Role
from sparring.nets.config import NetworkConfig


class LearnerConfig(Settings):
    """Float settings are inputs of the compiled program, so a population can evolve them."""

    model_config = ConfigDict(validate_default=True)  # so that `weight: float = 1` is a float

    kind: str

    # The settings that a checkpoint's shapes or contents depend on.
    fixed: ClassVar[tuple[str, ...]] = ("kind",)

    @classmethod
    def defaults(cls, spec: EnvSpec) -> dict[str, Any] | None:
        """Defaults for any section. They replace the presets' `learner`, unless None."""
        return {}

    @classmethod
    def incompatibility(cls, spec: EnvSpec) -> str | None:
        """Why this learner cannot train on such a game, if it cannot."""
        return None

    @classmethod
    def credit_teams(cls, spec: EnvSpec) -> tuple[int, ...] | None:
        """Each seat's team, if credit goes to teams and not to seats."""
        return None

    @property
    def signal_names(self) -> list[str]:
        return ["extrinsic"]

    @property
    def warm_up_steps(self) -> int:
        """Warm-up steps before a member's first update."""
        return 0

    def memory_copies(self, network: NetworkConfig) -> int:
        """How many recurrent states, each the size of the policy's, a seat needs in training."""
        return 1

    def continuous(self) -> dict[str, float]:
        """The float settings, which `update` receives in `hyper`."""
        return {name: value for name, value in self if isinstance(value, float)}

    def default_search(self) -> dict[str, Any]:
        """The ranges that a population tunes by default."""
        return {}

    def check_game(self, spec: EnvSpec, game: str) -> None:
        """Raise UsageError if these settings cannot train on the game."""

    def check_network(self, network: NetworkConfig, spec: EnvSpec) -> None:
        """Raise UsageError if this learner cannot train the network on the game."""

    def check_run(self, network: NetworkConfig, envs: int, length: int) -> None:
        """Raise ValueError if these settings cannot work with such a network and rollout."""

    def rows_per_step(self, rollout_rows: int) -> float:
        """How many rows one gradient step passes through a network."""
        return rollout_rows

    def round_scale(self, rollout_steps: int) -> float:
        """Scales the steps in a round, so that it takes about as long as a round of PPO."""
        return 1

    @property
    def references(self) -> dict[str, str]:
        """The settings that name a user's function, as `FILE.py:NAME` or `MODULE:NAME`."""
        return {}

    def check_functions(self, functions: Mapping[str, Callable[..., Any]], spec: EnvSpec) -> None:
        """Raise UsageError if the loaded `references` do not fit the game."""

    def files_by_role(self, spec: EnvSpec) -> dict[str, str]:
        """The files of transitions that fill the replay buffers at the start."""
        return {}

    def replay_bytes(self, role: Role, memory_size: int) -> int:
        """The size of one member's replay buffer for one role."""
        return 0


def log_range(value: float, factor: float) -> dict[str, Any]:
    return {
        "low": float(f"{value / factor:.3g}"),
        "high": float(f"{value * factor:.3g}"),
        "scale": "log",
    }


def log1m_range(value: float, factor: float) -> dict[str, Any]:
    gap = max(1 - value, 1e-3)
    low, high = max(1 - gap * factor, 0), 1 - gap / factor
    return {"low": round(low, 6), "high": round(high, 6), "scale": "log1m"}
