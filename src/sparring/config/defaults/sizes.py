"""Smaller defaults for a game with large observations or slow steps."""

import math
from typing import NamedTuple

from sparring.core.spaces import EnvSpec
from sparring.envs.speed import Speed

_ROLLOUT_INPUTS = 80_000_000  # observed numbers; an update holds several float32 copies of them
_ROUND_INPUTS = 2**30
_FEWEST_ENVS, _SHORT, _SHORTEST = 4, 16, 4
_NOMINAL_RATE, _NOMINAL_SECONDS = 60, 180  # of a very slow game under a step budget
_NOMINAL_GAME = 200  # steps, if none was seen to end


class Limits(NamedTuple):
    """Upper bounds on the default sizes."""

    update_steps: float  # of one member, as are `round_steps`
    round_steps: float
    eval_games: float

    def rollout(self, envs: int, length: int) -> dict[str, int]:
        """Halves the length first, since many games at once make a better batch."""
        while envs * length > self.update_steps:
            if length > _SHORT or (envs <= _FEWEST_ENVS and length > _SHORTEST):
                length //= 2
            elif envs > _FEWEST_ENVS:
                envs //= 2
            else:
                break
        return {"envs": envs, "length": length}


def size_limits(spec: EnvSpec, members: int, minutes: float | None, speed: Speed | None) -> Limits:
    """`minutes` is None under a step budget, where a timing must not change the run."""
    inputs = sum(spec.movers(role) * f.width for role in spec.roles for f in role.observation) or 1
    by_memory = Limits(_ROLLOUT_INPUTS / inputs, _ROUND_INPUTS / inputs, _ROLLOUT_INPUTS / inputs)
    if speed is None or not (speed.is_slow if minutes else speed.is_very_slow):
        return by_memory
    rate, seconds, game = _NOMINAL_RATE / members, _NOMINAL_SECONDS, _NOMINAL_GAME
    if minutes:
        rate = speed.copies / speed.step_seconds / members
        seconds, game = math.ceil(60 * minutes), speed.game_length or _NOMINAL_GAME
    by_time = Limits(
        update_steps=rate * min(max(seconds / 50, 1), 10),
        round_steps=rate * min(seconds / 20, 20),
        eval_games=rate * min(seconds / 30, 30) / game,
    )
    return Limits(*map(min, by_memory, by_time))
