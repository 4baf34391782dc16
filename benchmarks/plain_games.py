"""How fast a plain class trains, beside the same class behind a lean PettingZoo wrapper.

Usage: python -m benchmarks.plain_games [--steps 500k] [SEED ...]
"""

import argparse
from pathlib import Path

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from sparring.core.references import import_callable

PLAIN = f"{Path(__file__).parents[1]}/examples/bluff.py:Bluff"


class Wrapped(AECEnv):
    """It keeps its generator across resets, and has none of PettingZoo's checking wrappers."""

    def __init__(self):
        self.game, self.rng = import_callable(PLAIN)(), None
        self.possible_agents = ["player_0", "player_1"]

    def observation_space(self, agent):
        sizes = {"hand": 4, "laid": 4, "bids": 3}
        seen = spaces.Dict({name: spaces.Box(0, 2, (size,)) for name, size in sizes.items()})
        return spaces.Dict({"observation": seen, "action_mask": spaces.MultiBinary(8)})

    def action_space(self, agent):
        return spaces.Discrete(8)

    def reset(self, seed=None, options=None):
        self.rng = self.rng or np.random.default_rng(seed)
        self.game.reset(self.rng)
        self.agents, self.agent_selection = list(self.possible_agents), "player_0"
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in "ab")
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in "ab")
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        seen, mask = self.game.observe(self.possible_agents.index(agent)), np.zeros(8, np.int8)
        mask[self.game.legal()] = 1
        seen = {name: np.array(part, np.float32) for name, part in seen.items()}
        return {"observation": seen, "action_mask": mask}

    def step(self, action):
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        self.game.step(action)
        self.agent_selection = self.possible_agents[self.game.to_move()]
        if result := self.game.result():
            self.rewards = dict(zip(self.agents, result, strict=True))
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()


if __name__ == "__main__":
    from benchmarks.common import SEEDS, compare_speeds, speed, train

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=SEEDS)
    parser.add_argument("--steps", default="500k")
    arguments = parser.parse_args()
    games = {"Sparring": PLAIN, "behind PettingZoo": f"{__file__}:Wrapped"}
    rows = [
        {
            name: speed(train(f"bluff-{at}", game, "--steps", arguments.steps, "--seed", seed))
            for at, (name, game) in enumerate(games.items())
        }
        for seed in arguments.seeds
    ]
    compare_speeds("Bluff", rows)
