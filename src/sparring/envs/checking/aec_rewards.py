"""An AEC game pays into `rewards`, and is read through `last()`. The two often disagree."""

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
    """Stands in for the game, and keeps its own sum of what each agent is owed."""

    def __init__(self, env: Any, findings: Findings) -> None:
        self._env, self._findings = env, findings
        self._owed: dict[Any, Any] = collections.defaultdict(float)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def reset(self, seed: int | None) -> None:
        self._env.reset(seed=seed)
        self._owed.clear()
        self._add(self._env._cumulative_rewards)

    def step(self, action: Any) -> None:
        self._env.step(action)
        self._add(getattr(self._env, "rewards", {}))

    def last(self) -> Any:
        agent, results = self._env.agent_selection, self._env.last()
        owed, given = self._owed.pop(agent, 0.0), np.sum(results[1] or 0)
        if abs(given - owed) > 1e-4 * max(abs(owed), 1):
            self._findings.warn(
                "ledger",
                f"last() gives {agent!r} a reward of {given:g}, which is what training sees, but "
                f"`rewards` has paid it {owed:g} since its last turn. In step(), first set the "
                "mover's _cumulative_rewards to 0, then set every entry of rewards, and end with "
                "self._accumulate_rewards().",
            )
        return results

    def _add(self, rewards: Any) -> None:
        for agent, reward in rewards.items():
            self._owed[agent] += np.sum(reward or 0)
