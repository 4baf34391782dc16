"""Small Gymnasium and PettingZoo games, and ways to drive an adapted one."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from sparring.envs.catalog import make_env, open_game
from sparring.envs.config import EnvConfig
from sparring.envs.python.random_play import random_move

pettingzoo = pytest.importorskip("pettingzoo")
UNIT = spaces.Box(0, 1, (1,))
TWO = spaces.Discrete(2)


def _naming(source, kwargs):
    factory = source if callable(source) else None
    return EnvConfig(id="game" if factory else source, kwargs=kwargs), factory


def opened(source, **kwargs):
    """One copy of a named game, or of a factory's."""
    return open_game(*_naming(source, kwargs))


def inferred_spec(source, **kwargs):
    return make_env(*_naming(source, kwargs)).spec


def seats(result):
    return [view.seat for view in result.views]


def played(game, choose, seed=0):
    """Every result of one game, in which `choose(view)` gives the actions."""
    results = [game.reset(seed)]
    while not (results[-1].terminated or results[-1].truncated):
        results.append(game.step({view.seat: choose(view) for view in results[-1].views}))
    return results


def at_random(game, seed=0):
    rng = np.random.default_rng(seed)
    return played(game, lambda v: random_move(game.spec.role_of(v.seat).action, v.legal, rng), seed)


def returns(results):
    return np.sum([result.reward for result in results if result.reward is not None], 0).tolist()


class Spaces(gymnasium.Env):
    """Shows samples of its observation space, and pays 1 for an action in its action space."""

    def __init__(self, observation=UNIT, action=TWO, mask=None):
        self.observation_space, self.action_space = observation, action
        self.info = {} if mask is None else {"action_mask": mask}
        observation.seed(0)

    def reset(self, seed=None, options=None):
        self.shown = self.observation_space.sample()
        return self.shown, self.info

    def step(self, action):
        return self.shown, float(self.action_space.contains(action)), True, False, self.info


class Turns(pettingzoo.AECEnv):
    """Follows a script. Each line has the mover, what it causes, and who then leaves or joins."""

    def __init__(self, agents, script, at_first=None):
        self.possible_agents, self.script = list(agents), script
        self.at_first = at_first or agents

    def observation_space(self, agent):
        return spaces.Box(0, 99, (1,))

    def action_space(self, agent):
        return TWO

    def observe(self, agent):
        return np.float32([self.clock])

    def reset(self, seed=None, options=None):
        self.clock, self.agents, self.agent_selection = 0, [], self.script[0]["mover"]
        self.rewards, self._cumulative_rewards, self.infos = {}, {}, {}
        self.terminations, self.truncations = {}, {}
        self._admit(self.at_first)

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        line = self.script[self.clock]
        self.clock += 1
        self._admit(line.get("join", ""))
        self._cumulative_rewards[agent] = 0
        self.rewards = {each: line.get("pay", {}).get(each, 0) for each in self.agents}
        self.terminations |= dict.fromkeys(line.get("out", ""), True)
        self.truncations |= dict.fromkeys(line.get("cut", ""), True)
        self._accumulate_rewards()
        self.agent_selection = self.script[min(self.clock, len(self.script) - 1)]["mover"]
        self._deads_step_first()

    def _admit(self, agents):
        for agent in agents:
            self.agents.append(agent)
            self.rewards[agent] = self._cumulative_rewards[agent] = 0
            self.terminations[agent] = self.truncations[agent] = False
            self.infos[agent] = {"action_mask": np.int8([1, 0])}


class Relay(pettingzoo.ParallelEnv):
    """`a` leaves after step 1, `c` joins after step 2, and step 3 meets the time limit."""

    possible_agents = ("a", "b", "c")
    PRESENT = ("ab", "b", "bc", "")

    def observation_space(self, agent):
        return spaces.Discrete(4)

    def action_space(self, agent):
        return TWO

    def reset(self, seed=None, options=None):
        self.clock, self.agents = 0, list(self.PRESENT[0])
        return dict.fromkeys(self.agents, 0), {}

    def step(self, actions):
        assert list(actions) == self.agents
        self.clock += 1
        self.agents = list(self.PRESENT[self.clock])
        seen = dict.fromkeys([*actions, *self.agents], self.clock)
        out, cut = {a: a == "a" for a in seen}, dict.fromkeys(seen, self.clock == 3)
        return seen, dict.fromkeys(actions, self.clock), out, cut, {}


class OneShot(pettingzoo.ParallelEnv):
    """Everybody picks one of three numbers, and `pay` turns the list of them into rewards."""

    def __init__(self, agents, pay):
        self.possible_agents, self.pay = agents.split(), pay

    def observation_space(self, agent):
        return UNIT

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return {agent: np.float32([0]) for agent in self.agents}, {}

    def step(self, actions):
        rewards = dict(zip(self.agents, self.pay(list(actions.values())), strict=True))
        self.agents = []
        return {}, rewards, dict.fromkeys(rewards, True), {}, {}
