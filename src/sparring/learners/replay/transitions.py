"""Turns a rollout into transitions. Each runs from a seat's decision to its next."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from sparring.agents.records import NOBODY, Observation, Trajectory
from sparring.agents.rows import from_seats, merge_axes, to_seats, where_rows
from sparring.core.spaces import EnvSpec, Role
from sparring.learners.replay.ring import NO_ROW, Ring
from sparring.nets.distributions import Action

# Where a decision leads, if not to another observation.
_TERMINAL, _OPEN, _UNSEEN = -1, -2, -3


class Transition(NamedTuple):
    obs: Observation
    legal: Bool[Array, "*batch choices"]
    memory: Float[Array, "*batch memory"]  # before the move
    action: Action  # continuous entries span their bounds on [-1, 1]
    reward: Float[Array, "*batch"]
    next_obs: Observation  # a terminal row repeats its own
    next_legal: Bool[Array, "*batch choices"]
    terminated: Bool[Array, "*batch"]


def row_shapes(role: Role, memory_size: int) -> Transition:
    def leaf(dtype: Any, *shape: int) -> Any:
        return jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(dtype))

    obs = {field.name: leaf(field.dtype, *field.shape) for field in role.observation}
    legal = leaf(bool, role.action.choices)
    action = Action(leaf(int, len(role.action.branches)), leaf(float, len(role.action.bounds)))
    memory = leaf(float, memory_size)
    return Transition(obs, legal, memory, action, leaf(float), obs, legal, leaf(bool))


def row_bytes(role: Role, memory_size: int) -> int:
    """The bytes of a stored row, including its link and priority."""
    leaves = jax.tree.leaves(row_shapes(role, memory_size))
    return 9 + sum(leaf.size * leaf.dtype.itemsize for leaf in leaves)


def is_finite(rows: Any) -> Bool[Array, " rows"]:
    by_leaf = [jnp.isfinite(x).all(tuple(range(1, x.ndim))) for x in jax.tree.leaves(rows)]
    return jnp.stack(by_leaf).all(0)


class RolloutTransitions(NamedTuple):
    """A rollout's decisions as flat rows, in order of time."""

    rows: Transition
    complete: Bool[Array, " rows"]  # the learner's own, with its successor in this rollout
    successor: Int[Array, " rows"]  # the row of the seat's next decision; out of range if none
    stream: Int[Array, " rows"]  # env * seats + seat
    carried_in: Bool[Array, " rows"]  # left open by the rollout before
    left_open: Bool[Array, " rows"]


def transitions(
    trajectory: Trajectory, spec: EnvSpec, role: Role, memory_size: int
) -> RolloutTransitions:
    """Rewards are those of the game's first signal."""
    decisions = merge_axes(trajectory.decisions, 3)
    count = len(decisions.trainable)
    index = jnp.arange(count)
    reward, place = merge_axes(_successors(trajectory), 3)
    shown = decisions.movers
    if trajectory.final is not None:
        final = merge_axes(trajectory.final, 3)
        shown = jax.tree.map(lambda *parts: jnp.concatenate(parts), shown, final)
    following = jax.tree.map(lambda leaf: leaf[jnp.where(place < 0, index, place)], shown)
    _, envs, movers = trajectory.decisions.trainable.shape
    return RolloutTransitions(
        Transition(
            decisions.movers.obs,
            decisions.movers.legal,
            decisions.memory[:, :memory_size],
            decisions.action,
            reward,
            following.obs,
            following.legal,
            place == _TERMINAL,
        ),
        complete=decisions.trainable & (place >= _TERMINAL),
        successor=jnp.where(place < 0, count, place),
        stream=index // movers % envs * spec.seats + decisions.movers.seat,
        carried_in=decisions.trainable & (index < envs * len(role.seats)),
        left_open=decisions.trainable & (place == _OPEN),
    )


def _successors(trajectory: Trajectory) -> tuple[Array, Array]:
    """Each decision's reward, and its successor's index among decisions, then final views."""
    shape = trajectory.decisions.trainable.shape
    places = jnp.arange(shape[0] * shape[1] * shape[2]).reshape(shape)

    def step_back(ahead: tuple[Array, Array], now: tuple) -> tuple[tuple[Array, Array], Any]:
        step, own_place = now
        ended, terminal = step.endings()
        last = jnp.where(terminal, _TERMINAL, _UNSEEN)
        if step.final is not None:
            last = to_seats(step.final.seat, places.size + own_place, last)
        reward, place = where_rows(ended, (jnp.zeros_like(ahead[0]), last.astype(int)), ahead)
        ahead, seat = (reward + step.reward[..., 0], place), step.decisions.movers.seat
        mine = from_seats(seat, ahead)
        mine = (mine[0], jnp.where(seat == NOBODY, _UNSEEN, mine[1]))
        return to_seats(seat, (jnp.zeros(seat.shape), own_place), ahead), mine

    by_seat = trajectory.alive.shape[1:]
    unknown = (jnp.zeros(by_seat), jnp.full(by_seat, _OPEN, int))
    return jax.lax.scan(step_back, unknown, (trajectory, places), reverse=True)[1]


class Replay(NamedTuple):
    """One member's replay buffer for one role. All zeros is an empty one."""

    ring: Ring
    waiting: Int[Array, " streams"]  # 1 + the serial of the row before each seat's open decision
    steps: Int[Array, ""]  # towards the warm-up

    def including(self, played: RolloutTransitions, used: Bool[Array, " rows"]) -> "Replay":
        before = jnp.where(played.carried_in, self.waiting[played.stream] - 1, NO_ROW)
        before = before.at[played.successor].set(self.ring.serials(used), mode="drop")
        stream = jnp.where(played.left_open, played.stream, len(self.waiting))
        waiting = jnp.zeros_like(self.waiting).at[stream].set(before + 1, mode="drop")
        return self._replace(ring=self.ring.add(played.rows, used, before), waiting=waiting)
