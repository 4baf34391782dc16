"""Advantages for any number of seats and any turn order.

A seat's transition runs from one of its decisions to its next, with the rewards in between summed.
Discount and lambda apply once per decision, and rewards are never negated.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from sparring.agents.records import NOBODY, Trajectory
from sparring.agents.rows import from_seats, to_seats, where_rows

Values = Float[Array, "time envs movers signals"]


class _Future(NamedTuple):
    """What follows the present step, for each seat."""

    reward: Float[Array, "envs seats signals"]  # until its next decision
    value: Float[Array, "envs seats signals"]  # at that decision
    advantage: Float[Array, "envs seats signals"]
    known: Bool[Array, "envs seats"]  # False if the rollout ends before that decision


def advantages(
    trajectory: Trajectory,
    values: Values,
    final_values: Values | None,
    discount: Float[Array, "*signals"],
    gae_lambda: Float[Array, ""],
) -> tuple[Values, Bool[Array, "time envs movers"]]:
    """Return generalised advantage estimates, and a mask of the decisions that have one.

    `values` and the result are shaped (time, envs, movers, signals). `final_values`, of the same
    shape, are those of `trajectory.final`, from which a game that ran out of time bootstraps.

    A_k = R_k + discount * (V_{k+1} + lambda * A_{k+1}) - V_k, over one seat's decisions k.
    A seat's last decision in an unfinished game gets none, but its value bootstraps the one before.
    """

    def step_back(ahead: _Future, now: tuple) -> tuple[_Future, tuple[Array, Array]]:
        step, value, final_value = now
        zeros = jnp.zeros_like(ahead.reward)
        ended, terminal = step.endings()
        at_end = _Future(zeros, zeros, zeros, terminal)
        if step.final is not None:
            bootstrap = (final_value, jnp.ones_like(step.final.seat, bool))
            end_value, known = to_seats(step.final.seat, bootstrap, (zeros, at_end.known))
            at_end = at_end._replace(value=end_value, known=known)
        ahead = where_rows(ended, at_end, ahead)
        ahead = ahead._replace(reward=ahead.reward + step.reward)

        seat = step.decisions.movers.seat
        mine = from_seats(seat, ahead)
        advantage = mine.reward + discount * (mine.value + gae_lambda * mine.advantage) - value
        advantage = jnp.where(mine.known[..., None], advantage, 0)
        decided = _Future(jnp.zeros_like(value), value, advantage, jnp.ones_like(mine.known))
        return to_seats(seat, decided, ahead), (advantage, mine.known & (seat != NOBODY))

    zeros = jnp.zeros_like(trajectory.reward[0])
    unknown = _Future(zeros, zeros, zeros, jnp.zeros_like(trajectory.alive[0]))
    steps = (trajectory, values, final_values)
    return jax.lax.scan(step_back, unknown, steps, reverse=True)[1]
