import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.agents.records import NOBODY
from sparring.nets.distributions import Action
from tests import probes
from tests.envs.checks import assert_layout_obeys_contract, choose

KEY = jax.random.key(0)
SCRIPT = [(0, (0, 0)), (1, (1, 0)), (1, (1, 0)), (0, (1, -1))]


def play(env, policy, key=KEY):
    """The time steps of one game, stacked, without the first."""
    state, time_step = env.reset(key)
    step, steps = jax.jit(env.step), []
    while not (time_step.terminated or time_step.truncated):
        state, time_step = step(state, policy(len(steps), time_step.movers), key)
        steps.append(time_step)
    return jax.tree.map(lambda *leaves: np.stack(leaves), *steps)


def always(choice):
    return lambda step, movers: (choose(choice),)


@pytest.mark.parametrize(
    "env",
    [
        probes.RepeatedTurns(),
        probes.UnequalRoles(),
        probes.Sacrifice(),
        probes.MixedActions(),
        probes.ConstantReward(),
        probes.ConstantReward(truncate=True),
        probes.Scripted(SCRIPT),
        probes.QuickWinSlowLoss(),
        probes.TurnsNaN(action=1),
    ],
    ids=lambda env: type(env).__name__,
)
def test_probes_obey_the_contract(env):
    assert_layout_obeys_contract(env)


def test_repeated_turns_has_the_stated_values():
    game = play(probes.RepeatedTurns(), lambda step, movers: (choose(step % 3),))
    to_come = game.reward[::-1, :, 0].cumsum(0)[::-1]
    assert to_come[0].tolist() == [0, 0, 0]
    assert to_come[range(6), probes.RepeatedTurns.ORDER].tolist() == [0, -1, 1, 1.5, 0.5, 1]


def test_unequal_roles_pays_the_seat_that_answers_its_cue():
    def policy(step, movers):
        left, right = (int(each.obs["obs"].argmax()) for each in movers)
        return choose(left), choose((right + 1) % 3)

    assert play(probes.UnequalRoles(), policy).reward.ravel().tolist() == [1, -1]


def test_a_dead_scout_stops_moving_and_is_paid_later():
    game = play(probes.Sacrifice(), lambda step, movers: (choose(1, 1, int(step > 0), 1),))
    assert game.alive.tolist() == [[False, True, True, True]] * 3
    assert game.movers[0].seat.tolist() == [[NOBODY, 1, 2, 3]] * 3
    assert game.reward[..., 0].tolist() == [[0] * 4, [0] * 4, [1, 1, -1, -1]]


def test_best_mixed_action_is_legal_and_returns_two():
    def policy(step, movers):
        cue = movers[0].obs["obs.cue"][0]
        assert movers[0].legal[0, cue] and movers[0].legal.sum() == 4
        return (Action(jnp.array([[cue, 1]]), movers[0].obs["obs.target"]),)

    assert play(probes.MixedActions(), policy).reward.sum() == 2


@pytest.mark.parametrize("truncate", [False, True])
def test_constant_reward_ends_as_asked(truncate):
    game = play(probes.ConstantReward(length=3, truncate=truncate), always(0))
    assert game.reward.ravel().tolist() == [1, 1, 1]
    assert (game.terminated[-1], game.truncated[-1]) == (not truncate, truncate)


def test_a_scripted_game_follows_its_table():
    game = play(probes.Scripted(SCRIPT), always(0))
    assert game.movers[0].seat.ravel().tolist() == [1, 1, 0, 1]
    assert game.movers[0].obs["obs"].ravel().tolist() == [1, 2, 3, 4]
    assert game.reward.sum(0).ravel().tolist() == [3, -1]


def test_wins_are_quick_and_losses_slow():
    env = probes.QuickWinSlowLoss(length=5)
    games = [play(env, always(0), key) for key in jax.random.split(KEY, 8)]
    assert {(len(game.reward), game.reward[:, 0].sum()) for game in games} == {(1, 1), (5, -1)}


def test_the_reward_turns_nan_only_after_the_given_step_and_action():
    env = probes.TurnsNaN(after=2, action=1, length=4)
    assert np.isnan(play(env, always(1)).reward).ravel().tolist() == [False, False, True, True]
    assert not np.isnan(play(env, always(0)).reward).any()
