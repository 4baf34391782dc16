import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.core.errors import GameError, UsageError
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.recording import Recorder
from sparring.nets.distributions import Distribution
from sparring.players import BotPlayer
from sparring.rollout.collector import Collector
from sparring.rollout.config import RolloutConfig
from sparring.rollout.runtime import EnvRuntime

BOTS = {name: f"tests.nim:{name}" for name in ("perfect", "greedy", "coin", "Counter")}


def runtime_of(id, bots=()):
    config = EnvConfig(id=id, workers=0)
    return EnvRuntime(make_env(config), config, bots)


def aimless(role, memory, obs, legal):
    return memory + 1, Distribution.uniform(role.action, legal), None


def trajectory_of(id):
    with runtime_of(id) as runtime:
        collector = Collector(runtime, RolloutConfig(envs=6, length=60), memory_size=1)

        @jax.jit
        def play():
            games = collector.start(aimless, jnp.zeros(0, int), jax.random.key(0))
            return collector.collect(games, aimless, None, jax.random.key(1))[1:]

        return jax.device_get(play())


def test_connect_four_in_python_gives_the_trajectory_that_it_gives_in_jax():
    (compiled,), compiled_episode_stats = trajectory_of("connect_four")
    (in_python,), in_python_episode_stats = trajectory_of("pettingzoo:classic/connect_four-v3")
    assert compiled_episode_stats.games == in_python_episode_stats.games > 6
    assert not in_python.truncated.any()
    unused = dict.fromkeys(["final", "final_memory", "cut_off"])  # for PettingZoo's time limits
    jax.tree.map(
        np.testing.assert_array_equal, compiled._replace(**unused), in_python._replace(**unused)
    )


@pytest.fixture(scope="module")
def arena():
    with runtime_of("tests.nim:Nim", list(BOTS.values())) as runtime:
        yield Arena(runtime, jax.devices()[:1], num_envs=8)


def match(one, other, games=40, seed=0):
    return Match(BotPlayer(BOTS[one]), BotPlayer(BOTS[other]), games, (seed,))


def test_a_perfect_bot_wins_every_game_that_it_opens(arena):
    (outcome,) = arena.play([match("perfect", "coin")])
    assert outcome.scores[::2].all() and 0.5 < outcome.score < 1


def test_a_class_is_made_anew_for_each_seat_and_game(arena):
    (outcome,) = arena.play([match("Counter", "Counter")])
    np.testing.assert_array_equal(outcome.scores, [1, 0] * 20)


def test_a_bots_generator_follows_the_seed(arena):
    first, again, other = arena.play([match("coin", "coin", seed=seed) for seed in (0, 0, 1)])
    assert first.scores.tolist() == again.scores.tolist() != other.scores.tolist()


def test_a_record_holds_each_seats_transitions_with_the_rewards_between(arena):
    recorder = Recorder(arena.spec)
    arena.play([match("perfect", "perfect", games=9)], recorder)
    batch = recorder.batch("player")
    assert batch["episode"].tolist() == np.arange(9).repeat(5).tolist()
    first = batch[:5]
    assert first["agent"].tolist() == [0, 0, 0, 1, 1]
    assert first["obs"].argmax(-1).tolist() == [7, 5, 2, 6, 3]
    assert first["next_obs"].argmax(-1)[[0, 1, 3]].tolist() == [5, 2, 3]
    assert first["action"][:, 0].tolist() == [0, 1, 1, 0, 0]
    assert first["reward"].tolist() == [0, 0, 1, 0, -1]
    assert first["terminated"].tolist() == [False, False, True, False, True]


def test_a_runtime_plays_batches_of_another_size_and_then_the_first_again(arena):
    games = [match("perfect", "coin", games=12)]
    (before,) = arena.play(games)
    for num_envs in (3, 12):
        (outcome,) = Arena(arena.runtime, jax.devices()[:1], num_envs=num_envs).play(games)
        assert len(outcome.scores) == 12 and outcome.scores[::2].all()
    np.testing.assert_array_equal(arena.play(games)[0].scores, before.scores)


def test_an_illegal_move_names_the_bot_and_the_seat(arena):
    """It comes last, as the runtime cannot be used after an error."""
    with pytest.raises(GameError, match=r"tests.nim:greedy played 1 in seat 1, which is not legal"):
        arena.play([match("greedy", "greedy")])


def test_a_bot_that_cannot_be_called_is_refused_before_any_game():
    with pytest.raises(UsageError, match=r"needs_more cannot be called: .*'board'"):
        runtime_of("tests.nim:Nim", ["tests.nim:needs_more"])
