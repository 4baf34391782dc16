"""A vector environment of size 1 as an ordinary one, for checks, bots and people."""

from typing import Any

import gymnasium
from gymnasium.vector.utils import concatenate, create_empty_array

from sparring.envs.python.vector_copies import VectorCopies, one_copy


class OneCopy(gymnasium.Env):
    def __init__(self, copies: VectorCopies) -> None:
        self._copies, self.render_mode = copies, copies.env.render_mode
        self.observation_space = copies.env.single_observation_space
        self.action_space = copies.env.single_action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        return one_copy(*self._copies.reset(seed), 0)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        copies, space = self._copies, self.action_space
        actions = concatenate(space, [action], create_empty_array(space, 1))
        obs, (reward,), (terminated,), (truncated,), info = copies.step(actions)
        is_cut_short = truncated and not terminated
        obs, info = copies.last_seen(obs, info, 0) if is_cut_short else one_copy(obs, info, 0)
        return obs, reward, terminated, truncated, info

    def render(self) -> Any:
        frames = self._copies.env.render()
        return None if frames is None else frames[0]

    def close(self) -> None:
        self._copies.env.close()
