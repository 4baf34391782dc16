"""Seat 0's time runs out at step 2, while seat 1 plays on to step 4. Each move pays its seat 1."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.agents.records import NOBODY, Movers
from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, Role
from sparring.envs.catalog import make_env
from sparring.envs.checking.jax_games import layout_errors
from sparring.envs.config import EnvConfig
from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.recording import Recorder
from sparring.learners.poca import TeamCredit
from sparring.learners.replay.transitions import transitions
from sparring.learners.returns import advantages
from sparring.nets.distributions import Distribution
from sparring.players import RANDOM
from sparring.rollout.collector import Collector
from sparring.rollout.config import RolloutConfig
from sparring.rollout.runtime import EnvRuntime
from tests.envs.python_games import TWO, pettingzoo, spaces
from tests.probes import Probe

ROLE = Role(
    seats=(0, 1), observation=(ObservationField(shape=(1,)),), action=ActionSpace(branches=(2,))
)


class InPython(pettingzoo.ParallelEnv):
    possible_agents = ("p0", "p1")

    def observation_space(self, agent):
        return spaces.Box(0, 9, (1,))

    def action_space(self, agent):
        return TWO

    def reset(self, seed=None, options=None):
        self.clock, self.agents = 0, list(self.possible_agents)
        return dict.fromkeys(self.agents, np.float32([0])), {}

    def step(self, actions):
        self.clock += 1
        out, cut = {"p1": self.clock == 4}, {"p0": self.clock == 2}
        self.agents = [agent for agent in actions if not (out.get(agent) or cut.get(agent))]
        seen = dict.fromkeys(actions, np.float32([self.clock]))
        return seen, dict.fromkeys(actions, 1), out, cut, {}


class InJax(Probe):
    length = 4
    spec = EnvSpec(roles=(ROLE,), kind="mixed", simultaneous=True)

    def alive(self, state):
        return jnp.array([state.clock < 2, True])

    def movers(self, state):
        seats = jnp.where(self.alive(state), jnp.arange(2), NOBODY)
        obs = {"obs": jnp.full((2, 1), state.clock, jnp.float32)}
        return (Movers(seats, obs, jnp.ones((2, 2), bool)),)

    def play(self, state, actions):
        return self.alive(state), 0

    def _time_step(self, state, reward):
        step = super()._time_step(state, reward)
        final = (step.movers[0]._replace(seat=jnp.arange(2)),)
        return step._replace(cut_off=jnp.array([state.clock == 2, False]), final=final)


@pytest.fixture(scope="module", params=["python", "jax"])
def runtime(request):
    config = EnvConfig(id="game", workers=0, kind="mixed", show_seat=False)
    game = make_env(config, InPython) if request.param == "python" else InJax()
    with EnvRuntime(game, config) as runtime:
        yield runtime


def rollouts(runtime, teams=None):
    """One game, in a rollout of three steps and the first step of the next."""
    collector = Collector(runtime, RolloutConfig(envs=1, length=3), team_of_seat=teams)

    def act(role, memory, obs, legal):
        return memory, Distribution.uniform(role.action, legal), None

    def play(games, key):
        games, (trajectory,), _ = collector.collect(games, act, None, key)
        return games, trajectory

    @jax.jit
    def both(key):
        start = collector.start(act, jnp.zeros(0, int), key)
        return jax.lax.scan(play, start, jax.random.split(key))[1]

    played = jax.device_get(both(jax.random.key(0)))
    return jax.tree.map(lambda leaf: leaf[0], played), jax.tree.map(
        lambda leaf: leaf[1, :2], played
    )


@jax.jit
def _targets(trajectory):
    values, final = (
        10 * rows.obs["obs"] for rows in (trajectory.decisions.movers, trajectory.final)
    )
    advantage, known = advantages(trajectory, values, final, 1.0, 1.0)
    return advantage + values, known & trajectory.decisions.trainable


def targets(trajectories, view=lambda trajectory: trajectory):
    """(seat, step, target) of each decision that is trained on, where step t is worth 10 t."""
    rows = []
    for trajectory in trajectories:
        movers, (target, used) = trajectory.decisions.movers, _targets(view(trajectory))
        columns = (movers.seat, movers.obs["obs"][..., 0], target[..., 0])
        rows += zip(*(np.asarray(each)[np.asarray(used)].tolist() for each in columns), strict=True)
    return sorted(rows)


BY_SEAT = [(0, 0, 22), (0, 1, 21), (1, 0, 22), (1, 1, 21), (1, 2, 2), (1, 3, 1)]


def test_ppo_and_the_replay_bootstrap_a_seat_that_is_cut_off_alone(runtime):
    trajectories, rows = rollouts(runtime), []
    assert targets(trajectories) == BY_SEAT
    for trajectory in trajectories:
        played = jax.device_get(
            jax.jit(lambda t: transitions(t, runtime.spec, ROLE, 0))(trajectory)
        )
        row = played.rows
        columns = (played.stream, row.obs["obs"][:, 0], row.next_obs["obs"][:, 0], row.terminated)
        rows += zip(*(each[played.complete].tolist() for each in columns), strict=True)
    assert sorted(rows) == [
        *[(0, 0, 1, False), (0, 1, 2, False)],
        *[(1, 0, 1, False), (1, 1, 2, False), (1, 2, 3, False), (1, 3, 3, True)],
    ]


@pytest.mark.parametrize(
    ("teams", "wanted"),
    [
        ((0, 1), BY_SEAT),
        ((0, 0), [(0, 0, 22), (0, 1, 21), (1, 0, 22), (1, 1, 21), (1, 2, 1), (1, 3, 0.5)]),
    ],
)
def test_poca_cuts_a_team_off_only_with_its_last_member(teams, wanted):
    credit = TeamCredit(teams, 2, ROLE.action)
    assert targets(rollouts(EnvRuntime(InJax()), teams), credit.by_team) == wanted


def test_a_record_ends_each_seat_in_its_own_way(runtime):
    recorder = Recorder(runtime.spec)
    Arena(runtime, jax.devices()[:1], num_envs=2).play([Match(RANDOM, RANDOM, 1, (0,))], recorder)
    batch = recorder.batch(runtime.spec.roles[0].name)
    assert batch["agent"].tolist() == [0, 0, 1, 1, 1, 1]
    assert batch["next_obs"][:, 0].tolist() == [1, 2, 1, 2, 3, 3]
    assert batch["reward"].tolist() == [1] * 6
    assert batch["truncated"].tolist() == [0, 1, 0, 0, 0, 0]
    assert batch["terminated"].tolist() == [0, 0, 0, 0, 0, 1]


def test_check_env_accepts_both_fields_and_refuses_one_alone():
    class Half(InJax):
        def _time_step(self, state, reward):
            return super()._time_step(state, reward)._replace(final=None)

    assert not layout_errors(InJax())
    assert "TimeStep.final" in layout_errors(Half())[0]
