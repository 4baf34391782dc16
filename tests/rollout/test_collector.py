import jax
import jax.numpy as jnp
import numpy as np

from sparring.agents.weights import PolicySpec, from_arrays, stack
from sparring.nets.config import NetworkConfig
from sparring.nets.distributions import Distribution
from sparring.rollout.collector import Collector
from sparring.rollout.config import RolloutConfig
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.seating import CURRENT, Opponents
from tests.probes import ConstantReward, RepeatedTurns, Scripted

NO_SLOTS = jnp.zeros(0, int)


def always_first(role, memory, obs, legal):
    """Plays action 0, and counts its moves in its memory."""
    first = legal & (jnp.arange(legal.shape[-1]) == 0)
    return memory + 1, Distribution.uniform(role.action, first), None


def always(game, actions):
    """Stacked policies that each play one action."""
    policy_spec = PolicySpec(spec=game.spec, network=NetworkConfig(hidden=(1,)))
    choices = game.spec.roles[0].action.choices
    biases = [{"player/actor/head/bias": 99 * np.eye(choices, dtype="f4")[a]} for a in actions]
    return from_arrays(policy_spec.template, stack([policy_spec.zeros() | bias for bias in biases]))


def collect(collector, games, opponents=None):
    play = jax.jit(
        lambda games, opponents: collector.collect(
            games, always_first, opponents, jax.random.key(1)
        )
    )
    games, (trajectory,), episode_stats = play(games, opponents)
    return (
        games,
        jax.tree.map(lambda leaf: np.asarray(leaf)[-collector.config.length :], trajectory),
        episode_stats,
    )


def test_each_seat_is_played_by_its_own_opponent_and_only_the_members_moves_train():
    game = RepeatedTurns()
    collector = Collector(
        EnvRuntime(game), RolloutConfig(envs=40, length=6), slots=2, self_share=0.3
    )
    games = collector.start(always_first, jnp.arange(2), jax.random.key(0))
    _, trajectory, episode_stats = collect(
        collector, games, Opponents(always(game, [1, 2]), jnp.arange(2))
    )
    players = np.asarray(games.rollout.players)
    mover = players[:, game.ORDER].T
    np.testing.assert_array_equal(trajectory.decisions.action.discrete[..., 0, 0], mover + 1)
    np.testing.assert_array_equal(trajectory.decisions.trainable[..., 0], mover == CURRENT)
    assert episode_stats.games == 40
    assert episode_stats.games_by_slot.tolist() == [
        (players == slot).any(1).sum() for slot in (0, 1)
    ]


def test_a_game_that_outlasts_a_round_keeps_its_opponent_who_gets_the_result():
    game = Scripted([(0, [0, 0]), (1, [0, 0]), (0, [0, 0]), (1, [1, -1])])
    collector = Collector(
        EnvRuntime(game), RolloutConfig(envs=16, length=2), slots=2, self_share=0.0
    )
    start = collector.start(always_first, jnp.array([0]), jax.random.key(0))
    games, _, _ = collect(collector, start, Opponents(always(game, [1, 0]), jnp.array([0])))
    assert collector.slots_in_play(games).tolist() == [True, False]
    games, _, episode_stats = collect(
        collector, games, Opponents(always(game, [1, 0]), jnp.array([1]))
    )
    assert episode_stats.games_by_slot.tolist() == [16, 0]
    assert episode_stats.score_by_slot[0] == (start.rollout.players[:, 0] == CURRENT).sum()
    assert collector.slots_in_play(games).tolist() == [False, True]


def test_a_seats_memory_moves_only_when_it_acts_and_is_reset_with_the_game():
    collector = Collector(
        EnvRuntime(RepeatedTurns()), RolloutConfig(envs=1, length=8), memory_size=1
    )
    _, trajectory, _ = collect(
        collector, collector.start(always_first, NO_SLOTS, jax.random.key(0))
    )
    assert trajectory.decisions.memory.ravel().tolist() == [0, 1, 0, 0, 1, 1, 0, 1]


def test_opening_moves_are_random_and_never_trained_on():
    config = RolloutConfig(envs=400, length=4, opening_moves=2, opening_share=0.5)
    collector = Collector(EnvRuntime(ConstantReward(length=4)), config)
    _, trajectory, _ = collect(
        collector, collector.start(always_first, NO_SLOTS, jax.random.key(0))
    )
    trainable, actions = (
        trajectory.decisions.trainable,
        trajectory.decisions.action.discrete[..., 0],
    )
    np.testing.assert_allclose(trainable.mean((1, 2)), [0.5, 0.75, 1, 1], atol=0.07)
    assert not actions[trainable].any()
    np.testing.assert_allclose(actions[~trainable].mean(), 0.5, atol=0.1)
