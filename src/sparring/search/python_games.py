"""The simulator of a Python game. Its copies stay where the game is: here, or in a worker."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.agents.records import Movers
from sparring.core.spaces import EnvSpec
from sparring.envs.workers.copied_games import REQUEST, Task, answer_layout
from sparring.search.contract import ROLLOUT_STEPS, Nodes, Positions, Values
from sparring.search.survey import Survey

Ask = Callable[[np.ndarray], bytes]  # from requests, in the order of their games, to answers


class PythonSimulator:
    def __init__(self, spec: EnvSpec, survey: Survey, ask: Ask) -> None:
        self.spec, self.survey, self._ask = spec, survey, ask
        self._layout = answer_layout(spec)
        self.state_bytes = 4096 + 4 * self._layout.itemsize  # a guess

    def load(self, games: Any, roots: Nodes, capacity: int) -> Positions:
        self._game_of = np.zeros(capacity, int)
        self._game_of[roots] = games
        return self._positions(self._call(Task.LOAD, roots))

    def step(
        self, parents: Nodes, actions: Any, children: Nodes, rng: np.random.Generator
    ) -> Positions:
        self._game_of[children] = self._game_of[parents]
        seed = rng.integers(2**63)
        return self._positions(
            self._call(Task.STEP, parents, action=actions, child=children, seed=seed)
        )

    def rollout(self, nodes: Nodes, legal: Any, rng: np.random.Generator) -> Values:
        seed = rng.integers(2**63)
        return self._call(Task.ROLLOUT, nodes, steps=ROLLOUT_STEPS, seed=seed)["reward"]

    def _call(self, task: Task, nodes: Nodes, **fields: Any) -> np.ndarray:
        requests, games = np.zeros(len(nodes), REQUEST), self._game_of[nodes]
        for name, values in {"task": task, "game": games, "node": nodes, **fields}.items():
            requests[name] = values
        order = games.argsort(kind="stable")
        return np.frombuffer(self._ask(requests[order]), self._layout)[order.argsort()]

    def _positions(self, answers: Any) -> Positions:
        by_role = [(role, answers["movers"][role.name][:, 0]) for role in self.spec.roles]
        movers = tuple(
            Movers(
                rows["seat"], {f.name: rows["obs"][f.name] for f in role.observation}, rows["legal"]
            )
            for role, rows in by_role
        )
        by_chance = answers["by_chance"] | self.survey.has_own_dice
        return Positions(movers, answers["reward"], answers["is_over"], by_chance)
