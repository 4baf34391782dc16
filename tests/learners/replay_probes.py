"""Games for learners with a replay, and one member trained on them."""

import jax
import jax.numpy as jnp
import numpy as np

from sparring.agents.weights import PolicySpec, to_arrays
from sparring.config.schema import RunConfig
from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, Role
from sparring.players.agent import Agent
from sparring.rollout.runtime import EnvRuntime
from sparring.training.device.member import Member, RoundInputs
from tests.probes import Probe, _draw, _movers, _role


class Slide(Probe):
    """A point starts in [-1, 1], and moves by its action, which is in [-0.5, 0.5].

    Each step costs the square of where it stood, so only later steps repay a move. Best play is
    to go as near 0 as it can. Time runs out after 4 steps.
    """

    length, truncate = 4, True
    role = Role(
        seats=(0,),
        observation=(ObservationField(shape=(1,)),),
        action=ActionSpace(bounds=((-0.5, 0.5),)),
    )
    spec = EnvSpec(roles=(role,), kind="cooperative")

    def movers(self, state):
        return (_movers(self.role, 0, self._position(state)),)

    def play(self, state, actions):
        return -(self._position(state) ** 2), state.note + actions[0].continuous[0, 0]

    def _position(self, state):
        return 2 * state.luck - 1 + state.note


def scaled(kind, factor):
    """A game of this class, with its rewards times its `factor`."""

    class Scaled(kind):
        def step(self, state, actions, key):
            state, step = super().step(state, actions, key)
            return state, step._replace(reward=step.reward * self.factor)

    game = Scaled()
    game.factor = factor
    return game


def slide_reward(obs, action, next_obs):
    return -(obs[:, 0] ** 2)


def slide_is_over(obs, action, next_obs):
    return next_obs[:, 0] > 0.5


class Recall(Probe):
    """One of two cues shows on the first of 3 steps. Naming it on the last pays 1."""

    length = 3
    spec = EnvSpec(roles=(_role([0], 6, 2),), kind="cooperative", truncates=False)

    def movers(self, state):
        cue = jax.nn.one_hot(_draw(state, 2), 2) * (state.clock == 0)
        obs = jnp.concatenate([cue, jax.nn.one_hot(state.clock, 4)])
        return (_movers(self.spec.roles[0], 0, obs),)

    def play(self, state, actions):
        return (state.clock == 2) & (actions[0].discrete[0, 0] == _draw(state, 2)), 0


class Trained:
    def __init__(self, game, kind, updates=60, network=None, rollout=None, **learner):
        usual = {"lr": 0.01, "capacity": 4096, "warm_up": 0, "batch": 64, "target_rate": 0.1}
        self.config = RunConfig(
            env={"id": "probe"},
            learner={"kind": kind, "gradient_steps": 10, **usual, **learner},
            network={"hidden": (32,), "squashed": True, **(network or {})},
            rollout=rollout or {"envs": 16, "length": 4},
            league={"sampler": "self"},
        )
        self.member = Member(self.config, EnvRuntime(game))
        self.learner = self.member.learners[game.spec.roles[0].name]
        self.start = jax.jit(self.member.init)(jax.random.key(0), jnp.zeros(0, int), None)
        self.hyper = self.config.learner.continuous() | {"progress": 0.0}
        self._train = jax.jit(self.member.train)
        self.whole, self.report = self.train(self.start, updates)
        self.state = self.whole.learners[game.spec.roles[0].name]
        self.metrics = self.report.metrics[game.spec.roles[0].name]
        self._policy_spec = PolicySpec(spec=game.spec, network=self.config.network)

    def train(self, state, updates):
        inputs = RoundInputs(np.array([0, 1], np.uint32), self.hyper, 1 / updates, None)
        return self._train(state, inputs, updates)

    @property
    def agent(self):
        return Agent(self._policy_spec, to_arrays(self.member.policies(self.whole)))
