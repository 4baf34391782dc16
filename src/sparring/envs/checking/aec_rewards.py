"""An AEC game writes to `rewards`, and is read through `last()`. The two often disagree."""

import collections
from typing import Any

import numpy as np

from sparring.envs.checking.findings import Findings
from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.pettingzoo_games import TurnGame


def with_reward_check(game: PythonEnv, findings: Findings) -> PythonEnv:
    if isinstance(game, TurnGame):
        game.env = _RewardChecker(game.env, findings)
    return game


class _RewardChecker:
    """Wraps the game, and sums each agent's `rewards` since its last turn."""

    def __init__(self, env: Any, findings: Findings) -> None:
        self._env, self._findings = env, findings
        self._sums: dict[Any, Any] = collections.defaultdict(float)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def reset(self, seed: int | None) -> None:
        self._env.reset(seed=seed)
        self._sums.clear()
        self._add(self._env._cumulative_rewards)

    def step(self, action: Any) -> None:
        self._env.step(action)
        self._add(getattr(self._env, "rewards", {}))

    def last(self) -> Any:
        agent, results = self._env.agent_selection, self._env.last()
        expected, given = self._sums.pop(agent, 0.0), np.sum(results[1] or 0)
        if abs(given - expected) > 1e-4 * max(abs(expected), 1):
            self._findings.warn(
                "last() reward",
                f"last() gives {agent!r} a reward of {given:g}, which is what training sees, but "
                f"its `rewards` since its last turn add up to {expected:g}. In step(), first set "
                "the mover's _cumulative_rewards to 0, then set every entry of rewards, and end "
                "with self._accumulate_rewards().",
            )
        return results

    def _add(self, rewards: Any) -> None:
        for agent, reward in rewards.items():
            self._sums[agent] += np.sum(reward or 0)
