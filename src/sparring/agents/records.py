"""What passes between environments, policies and learners."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Shaped

from sparring.core.spaces import NOBODY as NOBODY
from sparring.nets.distributions import Action

Observation = dict[str, Shaped[Array, "..."]]


class Movers(NamedTuple):
    """The seats of one role that move now, and what they see.

    A role has one row, or in a simultaneous game a row for each of its seats.
    """

    seat: Int[Array, "*batch movers"]
    """Each row's seat, or `NOBODY`: int32, shaped (rows,)."""
    obs: Observation
    """A dict from each observation field's name to an array shaped (rows, ...)."""
    legal: Bool[Array, "*batch movers choices"]
    """The mask of legal actions: bool, shaped (rows, choices)."""


class Decisions(NamedTuple):
    """Moves that were made, with the policy's inputs and outputs at the time."""

    movers: Movers
    memory: Float[Array, "*batch movers memory"]  # before the move
    action: Action  # before clipping
    log_prob: Float[Array, "*batch movers"]
    extras: Any  # whatever the learner's `act` asked to keep
    trainable: Bool[Array, "*batch movers"]  # False for opponents, random openings and padding


class Trajectory(NamedTuple):
    """One role's part in a rollout, aligned in time. The seat axis holds every seat of the game.

    Its first rows replay the decisions that the previous rollout left open.
    """

    decisions: Decisions  # [time, envs, movers]
    reward: Float[Array, "time envs seats signals"]  # what followed the step's decisions
    alive: Bool[Array, "time envs seats"]  # after the step
    terminated: Bool[Array, "time envs"]
    truncated: Bool[Array, "time envs"]
    final: Movers | None  # last views of seats whose time ran out; None if the game never truncates
    final_memory: Float[Array, "time envs movers memory"] | None
    cut_off: Bool[Array, "time envs seats"] | None = None  # a seat's own time ran out

    def endings(self) -> tuple[Bool[Array, "... seats"], Bool[Array, "... seats"]]:
        """Whose episode each step ended, and which of those have nothing to bootstrap from."""
        is_over = (self.terminated | self.truncated)[..., None]
        terminal = self.terminated[..., None] | ~self.alive
        if self.cut_off is None:
            return jnp.broadcast_to(is_over, terminal.shape), terminal
        return is_over | self.cut_off, terminal & ~self.cut_off

    def teams_cut_off(self, members: Bool[np.ndarray, "teams seats"]) -> Array | None:
        """A team's time runs out with that of its last living member."""
        if self.cut_off is None:
            return None
        cut_off, alive = (
            (each[..., None, :] & members).any(-1) for each in (self.cut_off, self.alive)
        )
        return cut_off & ~alive
