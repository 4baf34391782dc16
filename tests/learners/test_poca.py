"""POCA's critic sees what it should, and its credit outlives a seat."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import sparring
from benchmarks.games import Dragon
from sparring.agents.records import NOBODY
from sparring.core.errors import UsageError
from sparring.core.spaces import ActionSpace
from sparring.learners.poca import TeamHead
from sparring.learners.registry import require_fit
from sparring.nets.distributions import Action
from tests import probes, runs
from tests.learners.on_policy import Harness

TEAM = np.array([[0, 0, NOBODY, 0, 1]])  # three alive, one dead, and a lone opponent
SPACE = ActionSpace(branches=(3,), bounds=(None,))


@jax.jit
def estimates(features, choices, numbers):
    head = TeamHead(8, 1, SPACE, jax.random.key(0))
    both = head.values(features, TEAM), head.baselines(features, TEAM, Action(choices, numbers))
    return jnp.stack(both)[:, 0, np.array([0, 1, 3, 4]), 0]


@pytest.mark.parametrize(
    ("part", "row", "values", "baselines"),
    [
        (0, 0, [1, 1, 1, 0], [1, 1, 1, 0]),  # an observation reaches the whole team
        (1, 0, [0, 0, 0, 0], [0, 1, 1, 0]),  # an action reaches only the teammates' baselines
        (2, 1, [0, 0, 0, 0], [1, 0, 1, 0]),
        (0, 2, [0, 0, 0, 0], [0, 0, 0, 0]),  # the dead reach nobody
        (1, 2, [0, 0, 0, 0], [0, 0, 0, 0]),
        (0, 4, [0, 0, 0, 1], [0, 0, 0, 1]),
    ],
)
def test_a_baseline_sees_living_teammates_actions_but_never_its_own(part, row, values, baselines):
    features = np.random.default_rng(0).normal(size=(1, 5, 8)).astype("f4")
    inputs = [features, np.zeros((1, 5, 1), "i4"), np.zeros((1, 5, 1), "f4")]
    before = np.asarray(estimates(*inputs))
    np.testing.assert_allclose(before[0, :3], before[0, 0], atol=1e-6)
    inputs[part] = inputs[part].copy()
    inputs[part][0, row] += 1
    assert (np.abs(estimates(*inputs) - before) > 1e-6).tolist() == [values, baselines]


class PaysTheLiving(probes.Probe):
    """Seat 0 dies on step 0 and seat 1 on step `last`. Step 3, the last, pays seat 1 with 8.

    Seat 0 gets 2 as it dies. A seat sees the step.
    """

    length = 4
    role = probes._role(range(2), 1, 2)
    spec = Dragon.spec.model_copy(update={"roles": (role,)})

    def __init__(self, last):
        self.last = last

    def alive(self, state):
        return state.clock <= jnp.array([0, self.last])

    def movers(self, state):
        seats = jnp.where(self.alive(state), jnp.arange(2), NOBODY)
        return (probes._movers(self.role, seats, jnp.full(2, state.clock)),)

    def play(self, state, actions):
        return jnp.array([2, 8]) * (state.clock == jnp.array([0, 3])), 0


def trained_on(harness, rollouts):
    """(step, seat, target) at discount 1/2, where every value and baseline is 1."""
    head = jax.tree.map(np.zeros_like, harness.state.critic.head)
    returns = jax.tree.map(np.ones_like, harness.state.returns)
    assign, rows = (
        jax.jit(lambda *given: harness.learner._credit.assign(*given, None, 0.5, 1.0)),
        [],
    )
    for _ in range(rollouts):
        trajectory = harness.collect()
        advantage, target, known = map(np.asarray, assign(head, returns, trajectory))
        used, movers = known & np.asarray(trajectory.decisions.trainable), trajectory.decisions[0]
        np.testing.assert_allclose(advantage[used], target[used] - 1)
        columns = (movers.obs["obs"][..., 0], movers.seat, target[..., 0])
        rows += np.column_stack([np.asarray(column)[used] for column in columns]).tolist()
    return rows


@pytest.mark.parametrize(
    ("last", "length", "expected"),
    [
        # The team's rewards are 1, 0, 0, 4.
        (3, 4, [[0, 0, 1.5], [0, 1, 1.5], [1, 1, 1], [2, 1, 2], [3, 1, 4]]),
        # Cut after step 1, whose value closes step 0, for the dead seat too and only once.
        (3, 2, [[0, 0, 1.5], [0, 1, 1.5], [1, 1, 1], [2, 1, 2], [3, 1, 4]]),
        # With all dead from step 0, that step is carried until the game has paid.
        pytest.param(0, 2, [[0, 0, 5], [0, 1, 5]], marks=pytest.mark.slow),
    ],
)
def test_a_dead_seat_is_credited_with_its_teams_later_reward(last, length, expected):
    harness = Harness(PaysTheLiving(last), envs=1, length=length, learner={"kind": "poca"})
    assert trained_on(harness, 4 // length) == expected


@pytest.mark.parametrize(
    ("game", "changes", "cause"),
    [
        (probes.MixedActions, {}, "one seat"),
        (probes.Sacrifice, {"teams": None}, "no seat here has any"),
        (probes.RepeatedTurns, {"kind": "cooperative"}, "take turns"),
        (probes.UnequalRoles, {"kind": "cooperative"}, "left, right team up"),
    ],
)
def test_a_game_without_teammates_of_one_role_that_move_together_is_refused(game, changes, cause):
    with pytest.raises(UsageError, match=f"poca cannot train on probe: .*{cause}.*ppo"):
        require_fit("poca", game.spec.model_copy(update=changes), "probe")


@pytest.mark.slow
def test_a_seat_learns_to_die_for_a_reward_that_only_the_living_get():
    harness = Harness(Dragon(), 64, 11, learner={"kind": "poca"}, network={"hidden": (16,)})
    assert harness.train(150) > 0.7  # 0.77 at best, and 0.16 if nobody dies


@pytest.mark.slow
def test_teams_with_memory_and_curiosity_learn_against_a_league_on_two_devices(tmp_path):
    settings = {
        "learner.kind": "poca",
        "learner.signals.curiosity.weight": 0.1,
        "learner.entropy_weight": 0.01,
        "network.memory": "gru",
        "league.sampler": "pfsp",
        "rollout.envs": 32,
        "rollout.updates": 25,
        "placement.devices": 2,
        "steps": 4 * 32 * 25 * 4,
    }
    agent = sparring.load(runs.train("tests.probes:Sacrifice", tmp_path / "run", settings))
    probs, memory = agent.probs(np.array([[1, 1, 0, 0, 0, 0, 0]]))
    assert probs[0, 1] > 0.9 and memory.shape == (1, 16)
