"""Orchard: a three-player PettingZoo game, and a scripted bot for it.

Ten trees stand in a ring. In turn, each picker walks one to four trees clockwise, to a tree where
nobody stands, and takes all its fruit. Every tree that is passed grows one more, and one that
would hold more than five drops them all. After eight turns each, the fullest basket wins.
"""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

TREES, REACH, RIPE = 10, 4, 5


class Orchard(AECEnv):
    def __init__(self, turns: int = 8):
        self.turns = turns
        self.possible_agents = ["picker_0", "picker_1", "picker_2"]
        self.rng = np.random.default_rng()

    def observation_space(self, agent):
        seen = spaces.Box(-np.inf, np.inf, (3 * TREES + 3,), np.float32)
        return spaces.Dict({"observation": seen, "action_mask": spaces.MultiBinary(REACH)})

    def action_space(self, agent):
        return spaces.Discrete(REACH)  # action 0 walks one tree

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.fruit = self.rng.integers(RIPE, size=TREES).tolist()
        self.places = self.rng.permutation(TREES)[:3].tolist()
        self.baskets, self.moves = [0, 0, 0], 0
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[0]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        """The ring from where `agent` stands, so that one policy fits every seat."""
        seat = self.possible_agents.index(agent)
        here = self.places[seat]
        seen, free = np.zeros(3 * TREES + 3, np.float32), np.ones(TREES, np.int8)
        seen[:TREES] = self.fruit[here:] + self.fruit[:here]
        for later in (1, 2):
            rival = (seat + later) % 3
            ahead = (self.places[rival] - here) % TREES
            seen[later * TREES + ahead], free[ahead] = 1, 0
            seen[-1 - later] = self.baskets[seat] - self.baskets[rival]
        seen[-1] = 3 * self.turns - self.moves
        return {"observation": seen, "action_mask": free[1 : REACH + 1]}

    def step(self, action):
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        seat = self.moves % 3
        self.places[seat], picked = walk(self.fruit, self.places[seat], action + 1)
        self.baskets[seat] += picked
        self.moves += 1
        self.agent_selection = self.agents[self.moves % 3]
        if self.moves == 3 * self.turns:
            best = max(self.baskets)
            for agent, basket in zip(self.agents, self.baskets, strict=True):
                self.rewards[agent] = (basket == best) / self.baskets.count(best) - 1 / 3
                self.terminations[agent] = True
            self._accumulate_rewards()


def walk(fruit, start, distance):
    """Changes `fruit`, and gives the tree that is reached and what is picked there."""
    for tree in range(start + 1, start + distance):
        fruit[tree % TREES] = (fruit[tree % TREES] + 1) % (RIPE + 1)
    end = (start + distance) % TREES
    picked, fruit[end] = fruit[end], 0
    return end, picked


def env(turns: int = 8):
    return Orchard(turns)


def bot(obs, legal):
    """Looks a round ahead, supposing that everybody then takes the most that they can reach."""
    trees, *rivals = obs[: 3 * TREES].reshape(3, TREES)

    def gain(action):
        fruit = trees.tolist()
        here, total = walk(fruit, 0, action + 1)
        places = [here, *(int(rival.argmax()) for rival in rivals)]
        for picker, worth in ((1, -0.5), (2, -0.5), (0, 1)):
            start = places[picker]
            free = [far for far in range(1, REACH + 1) if (start + far) % TREES not in places]
            distance = max(free, key=lambda far: fruit[(start + far) % TREES])
            places[picker], picked = walk(fruit, start, distance)
            total += worth * picked
        return total

    return max(np.flatnonzero(legal), key=gain)


if __name__ == "__main__":
    game, rng = env(), np.random.default_rng(0)
    game.reset(seed=0)
    while not game.terminations["picker_0"]:
        seen = game.observe(game.agent_selection)
        obs, legal = seen["observation"], seen["action_mask"]
        is_bot = game.agent_selection == "picker_0"
        game.step(bot(obs, legal) if is_bot else rng.choice(np.flatnonzero(legal)))
    print("The baskets of the bot and two random pickers:", game.baskets)
