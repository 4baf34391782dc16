"""A PettingZoo game with a secret, and a bot for each way to hide it."""

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import AECEnv


class HiddenCoin(AECEnv):
    """Seat 0 hides a coin, and moves again if it is tails. Then seat 1 has two guesses.

    Each guess is paid at once, and `render` draws the coin.
    """

    def __init__(self, render_mode=None, modes=("ansi",), **metadata):
        self.possible_agents, self.render_mode = ["hider", "guesser"], render_mode
        self.metadata = {"render_modes": list(modes), **metadata}

    def observation_space(self, agent):
        return Box(0, 2, (1,), np.float32)

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = list(self.possible_agents), "hider"
        self.coin, self.guesses = None, 0
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in "ab")
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in "ab")
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        return np.float32([self.coin or 0 if agent == "hider" else self.guesses])

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent]:
            self._was_dead_step(action)
            return
        self._cumulative_rewards[agent] = 0
        if agent == "guesser":
            paid, self.guesses = 1 if action == self.coin else -1, self.guesses + 1
            self.rewards = {"hider": -paid, "guesser": paid}
            self._accumulate_rewards()
            self.terminations = dict.fromkeys(self.agents, self.guesses == 2)
        elif self.coin is None and action == 1:
            self.coin = 1
        else:
            self.coin, self.agent_selection = self.coin or 0, "guesser"

    def render(self):
        if self.render_mode == "rgb_array":
            return np.full((2, 2, 3), 255 * (self.coin or 0), np.uint8)
        return f"The coin is {self.coin}."

    def close(self):
        pass


def heads(obs, legal):
    return 0


def tails(obs, legal):
    return 1
