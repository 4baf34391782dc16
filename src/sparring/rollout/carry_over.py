"""Decisions still open when a rollout ends. Dropping them would favour game-ending moves."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from sparring.agents.records import NOBODY, Decisions, Trajectory
from sparring.core.spaces import Role


class OpenDecisions(NamedTuple):
    """The last decision of each of a role's seats, if nothing has followed it yet."""

    decisions: Decisions  # [envs, the role's seats]
    reward: Float[Array, "envs seats signals"]  # since then

    def dropped(self) -> "OpenDecisions":
        trainable = jnp.zeros_like(self.decisions.trainable)
        return self._replace(decisions=self.decisions._replace(trainable=trainable))


def left_open(
    role: Role, trajectory: Trajectory, team_of_seat: tuple[int, ...] | None = None
) -> OpenDecisions:
    """Where credit goes to teams, a teammate's later decision closes a seat's own."""
    length, envs, seats, _ = trajectory.reward.shape
    time = jnp.arange(length)[:, None, None]
    decided = trajectory.decisions.movers.seat[..., None] == jnp.arange(seats)
    last = jnp.max(jnp.where(decided.any(2), time, -1), axis=0)
    if team_of_seat:
        together = np.equal.outer(team_of_seat, team_of_seat)
        trajectory = trajectory._replace(cut_off=trajectory.teams_cut_off(together))
    ended, _ = trajectory.endings()
    is_open = last > jnp.max(jnp.where(ended, time, -1), axis=0)
    since, owed = last, is_open
    if team_of_seat:
        since = jnp.max(jnp.where(together, last[:, None], -1), axis=-1)
        is_open, owed = is_open & (last == since), jnp.any(together & is_open[:, None], axis=-1)
    reward = trajectory.reward.sum(0, where=((time >= since) & owed)[..., None])

    env, own = jnp.arange(envs)[:, None], jnp.array(role.seats)
    last, is_open = last[:, own], is_open[:, own]
    mover = decided[last, env, :, own].argmax(-1)
    decisions = jax.tree.map(lambda leaf: leaf[last, env, mover], trajectory.decisions)
    movers = decisions.movers._replace(seat=jnp.where(is_open, own, NOBODY))
    decisions = decisions._replace(movers=movers, trainable=decisions.trainable & is_open)
    return OpenDecisions(decisions, reward)


def prepend(carried: OpenDecisions, trajectory: Trajectory) -> Trajectory:
    """Replay open decisions as the first rows, so that a learner sees one kind of record."""
    _, envs, movers = trajectory.decisions.trainable.shape
    rows = carried.decisions.trainable.shape[1] // movers

    def as_steps(leaf: Array) -> Array:
        return leaf.reshape(envs, rows, movers, *leaf.shape[2:]).swapaxes(0, 1)

    blank = jax.tree.map(lambda leaf: jnp.zeros((rows, *leaf.shape[1:]), leaf.dtype), trajectory)
    first = blank._replace(
        decisions=jax.tree.map(as_steps, carried.decisions),
        reward=blank.reward.at[-1].set(carried.reward),
        alive=~blank.alive,
        final=blank.final and blank.final._replace(seat=jnp.full_like(blank.final.seat, NOBODY)),
    )
    return jax.tree.map(lambda a, b: jnp.concatenate([a, b]), first, trajectory)
