"""Random moves at the start of a training game, which lead to positions that self-play avoids.

In a handicap opening only one seat moves at random. Only so does an agent learn the lopsided
positions that a weak opponent brings about, and the sudden losses that they can hide.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from sparring.rollout.config import RolloutConfig
from sparring.rollout.seating import CURRENT


def draw_openings(
    config: RolloutConfig,
    players: Int[Array, "*steps envs seats"],
    length_key: PRNGKeyArray,
    share_key: PRNGKeyArray,
) -> Int[Array, "*steps envs"]:
    """How many moves each game's opening lasts."""
    shape, has_handicap = players.shape[:-1], _has_handicap(config)
    if not config.has_openings:
        return jnp.zeros(shape, int)
    longest = np.where(has_handicap, config.handicap_moves, config.opening_moves)
    lengths = jax.random.randint(length_key, shape, 1, longest + 1)
    is_drawn = jax.random.bernoulli(share_key, config.opening_share, shape) & (longest > 0)
    # Not against the league, whose results a handicap would distort.
    return lengths * jnp.where(has_handicap, (players == CURRENT).all(-1), is_drawn)


def opens_at_random(
    config: RolloutConfig, seats: int, seat: Int[Array, " rows"]
) -> Bool[Array, " rows"]:
    """Whether each mover, listed game by game, moves at random while its game's opening lasts."""
    game = np.arange(config.envs).repeat(len(seat) // config.envs)
    return (seat == game % seats) | ~_has_handicap(config)[game]


def _has_handicap(config: RolloutConfig) -> Bool[np.ndarray, " envs"]:
    share = config.handicap_share if config.handicap_moves else 0
    return np.arange(config.envs) < round(share * config.envs)
