"""One member of a probe game, to play and learn a step at a time."""

import jax
import jax.numpy as jnp
import numpy as np

from sparring.agents.weights import PolicySpec, to_arrays
from sparring.config.schema import RunConfig
from sparring.players.agent import Agent
from sparring.rollout.runtime import EnvRuntime
from sparring.training.device.member import Member, RoundInputs


class Harness:
    def __init__(self, game, envs=4, length=5, learner=(), network=(), league=()):
        self.config = RunConfig(
            env={"id": "probe"},
            learner={"lr": 0.02, "epochs": 1, "minibatches": 2, **dict(learner)},
            network={"hidden": (8,), "activation": "tanh", **dict(network)},
            rollout={"envs": envs, "length": length},
            league={"sampler": "self", **dict(league)},
        )
        self.game, self.member = game, Member(self.config, EnvRuntime(game))
        self.learner = self.member.learners["player"]
        self.hyper = self.config.learner.continuous() | {"progress": 0.0}
        self.offered = jnp.arange(self.config.league.offered)
        start = jax.jit(self.member.init)(jax.random.key(0), self.offered, None)
        self.start, self.state, self.games = start, start.learners["player"], start.games
        self._collect = jax.jit(self._rollout)

    def _rollout(self, state, games, opponents):
        def act(role, *rows):
            return self.learner.act(state, *rows)

        return self.member.collector.collect(games, act, opponents, jax.random.key(1))

    def collect(self, opponents=None):
        self.games, (trajectory,), _ = self._collect(self.state, self.games, opponents)
        return trajectory

    def perturb(self, seed):
        """Move every weight, as an update would, and far enough for the policy to have views."""
        rng = np.random.default_rng(seed)
        actor, critic = jax.tree.map(
            lambda leaf: np.asarray(leaf) + rng.normal(0, 0.3, leaf.shape).astype("f4"),
            (self.state.policy.actor, self.state.critic),
        )
        policy = type(self.state.policy)(self.state.policy.normaliser, actor)
        self.state = self.state._replace(policy=policy, critic=critic)
        return policy

    def train(self, updates):
        """The mean return over the last tenth."""
        train, state = jax.jit(self.member.train), self.start
        for part in range(10):
            hyper = self.hyper | {"progress": part / 10}
            inputs = RoundInputs(np.array([0, part], np.uint32), hyper, 1 / updates, None)
            state, report = train(state, inputs, updates // 10)
        self.state = state.learners["player"]
        return report.episode_stats.returns / report.episode_stats.games

    @property
    def agent(self):
        policy_spec = PolicySpec(spec=self.game.spec, network=self.config.network)
        return Agent(policy_spec, to_arrays({"player": self.state.policy}))
