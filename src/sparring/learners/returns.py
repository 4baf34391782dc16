"""Credit for any number of seats and any order of turns.

A seat's transition runs from one of its decisions to its next, with the rewards in between
summed. Discount and lambda apply once a decision, and no sign is ever flipped.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from sparring.agents.records import NOBODY, Trajectory
from sparring.agents.rows import from_seats, to_seats, where_rows

Values = Float[Array, "time envs movers signals"]


class _Ahead(NamedTuple):
    """What follows the present step, for each seat."""

    reward: Float[Array, "envs seats signals"]  # until its next decision
    value: Float[Array, "envs seats signals"]  # at that decision
    advantage: Float[Array, "envs seats signals"]
    known: Bool[Array, "envs seats"]  # False where the trajectory does not show that far


def advantages(
    trajectory: Trajectory,
    values: Values,
    final_values: Values | None,
    discount: Float[Array, "*signals"],
    gae_lambda: Float[Array, ""],
) -> tuple[Values, Bool[Array, "time envs movers"]]:
    """Generalised advantage estimates, and which decisions have one.

    A_k = R_k + discount * (V_{k+1} + lambda * A_{k+1}) - V_k, over one seat's decisions k.
    A decision whose sequel is not shown gets none, but its value closes the one before it.
    """

    def step_back(ahead: _Ahead, now: tuple) -> tuple[_Ahead, tuple[Array, Array]]:
        step, value, final_value = now
        zeros = jnp.zeros_like(ahead.reward)
        ended, terminal = step.endings()
        at_end = _Ahead(zeros, zeros, zeros, terminal)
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
        decided = _Ahead(jnp.zeros_like(value), value, advantage, jnp.ones_like(mine.known))
        return to_seats(seat, decided, ahead), (advantage, mine.known & (seat != NOBODY))

    zeros = jnp.zeros_like(trajectory.reward[0])
    unknown = _Ahead(zeros, zeros, zeros, jnp.zeros_like(trajectory.alive[0]))
    steps = (trajectory, values, final_values)
    return jax.lax.scan(step_back, unknown, steps, reverse=True)[1]
