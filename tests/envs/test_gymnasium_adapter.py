import gymnasium
import numpy as np
import pytest

from sparring.core.errors import GameError, UsageError
from sparring.envs.python.gymnasium_adapter import NAMES
from tests.envs.python_games import Spaces, at_random, opened, played


@pytest.mark.parametrize("name", NAMES)
def test_every_listed_environment_plays_to_its_end(name):
    game = opened(f"gymnasium:{name}")
    assert (game.spec.seats, game.spec.kind) == (1, "cooperative")
    assert np.isfinite(at_random(game)[-1].reward).all()


def test_two_short_episodes_are_four_steps_and_keep_their_final_observations():
    game = opened("gymnasium:CartPole-v1", max_episode_steps=2)
    theirs = gymnasium.make("CartPole-v1", max_episode_steps=2)
    for seed in (3, None):
        results = played(game, lambda view: 1, seed)
        expected = [theirs.reset(seed=seed)[0], theirs.step(1)[0], theirs.step(1)[0]]
        np.testing.assert_array_equal([result.views[0].obs for result in results], expected)
        assert [result.truncated for result in results] == [False, False, True]


def test_a_real_ending_on_the_last_allowed_step_is_no_truncation():
    last = at_random(opened(lambda: gymnasium.wrappers.TimeLimit(Spaces(), 1)))[-1]
    assert (last.terminated, last.truncated) == (True, False)


def test_kwargs_reach_the_class_and_are_checked():
    game = opened("gymnasium:FrozenLake-v1", map_name="8x8")
    assert game.spec.roles[0].observation[0].categories == 64
    with pytest.raises(UsageError, match="Did you mean is_slippery"):
        opened("gymnasium:FrozenLake-v1", slippery=False)


def test_a_vector_environment_of_a_fixed_size_is_refused():
    with pytest.raises(UsageError, match="function that takes num_envs"):
        opened(lambda: gymnasium.make_vec("CartPole-v1", 2))


def test_the_old_gym_api_is_named():
    class Old(Spaces):
        def step(self, action):
            return self.shown, 0, True, {}

    with pytest.raises(GameError, match=r"step\(\) returned 4 values.*terminated, truncated"):
        at_random(opened(Old))
