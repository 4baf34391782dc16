import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary

from sparring.core.errors import GameError, UsageError
from sparring.envs.catalog import make_env
from sparring.envs.checking.report import check_game
from sparring.envs.config import EnvConfig
from sparring.envs.python.gym_spaces import SeatSpaces
from sparring.envs.python.gymnasium_adapter import NAMES
from sparring.envs.workers.records import blank_steps
from sparring.envs.workers.step_writer import StepWriter
from tests import runs
from tests.envs.python_games import Spaces, opened

MAY_BE_ON = [1, 1, 1, 0, 1, 1, 1, 0]  # off and on, for each of four switches


def showing(space, value):
    class Game(Spaces):
        def reset(self, seed=None, options=None):
            self.shown = np.full(space.shape, value, space.dtype)
            return self.shown, {}

    return lambda: Game(space)


def test_a_boolean_mask_says_which_switches_may_be_on():
    game = opened(lambda: Spaces(action=MultiBinary(4), mask=np.array([1, 0, 1, 0], bool)))
    assert game.reset(0).views[0].legal.tolist() == MAY_BE_ON


def test_so_does_a_mask_that_is_declared_as_binary():
    spaces = SeatSpaces(Dict(observation=Discrete(2), action_mask=MultiBinary(4)), MultiBinary(4))
    seen = {"observation": 0, "action_mask": np.int8([1, 0, 1, 0])}
    assert spaces.view(0, seen, {}).legal.tolist() == MAY_BE_ON


def test_masks_that_never_leave_a_switch_free_are_refused_as_ambiguous():
    def show(first):
        spaces = SeatSpaces(Discrete(2), MultiBinary(2))
        for mask in [first] + [[1, 0]] * 99:
            spaces.view(0, 0, {"action_mask": np.int8(mask)})

    show([2, 0])
    with pytest.raises(GameError, match=r"ambiguous.*booleans"):
        show([1, 1])


@pytest.mark.parametrize(
    ("dtype", "low", "value"),
    [(np.int64, 0, 2**40), (np.int64, -(2**62), -(2**40)), (np.uint64, 0, 2**63)],
)
def test_a_whole_number_beyond_32_bits_keeps_its_size(dtype, low, value):
    game = opened(showing(Box(low, max(value, 0), (1,), dtype), value))
    movers = blank_steps(game.spec, 1)["movers"]
    step_writer = StepWriter(game.spec, movers)
    step_writer.write(0, game.reset(0).views)
    step_writer.flush()
    assert movers["player"]["obs"]["obs"].item() == value


def test_what_32_bits_cannot_hold_is_refused_by_name():
    with pytest.raises(UsageError, match=r"observation obs start at .* beyond 32 bits"):
        opened(lambda: Spaces(Discrete(3, start=2**40)))
    game = showing(Box(-np.inf, np.inf, (1,), np.float64), 1e300)
    finding = check_game(EnvConfig(id="own:game"), game).findings[0]
    assert (
        finding.stops_training
        and "(obs) holds 1e+300. Observations are read as float32" in finding.text
    )


def test_a_game_that_only_this_process_has_registered_is_trained_in_it(tmp_path, monkeypatch):
    monkeypatch.setitem(
        gymnasium.registry, "Own-v0", gymnasium.envs.registration.EnvSpec("Own-v0", Spaces)
    )
    assert runs.summary(runs.train("gymnasium:Own-v0", tmp_path, {"steps": 64}))["steps"] == 64
    with pytest.raises(UsageError, match=r"only in this process.*env\.workers=0"):
        make_env(EnvConfig(id="gymnasium:Own-v0", workers=2))
    assert not any(opened(f"gymnasium:{name}").is_local for name in NAMES)


def test_an_unknown_name_is_shown_the_form_that_imports_a_module():
    with pytest.raises(UsageError, match="gymnasium:MODULE:MiniGrid-Empty-5x5-v0"):
        opened("gymnasium:MiniGrid-Empty-5x5-v0")


@pytest.mark.parametrize("rewards", [[1, -1], np.ones(2), {"a": 1, "b": 0}])
def test_a_reward_for_each_player_is_pointed_to_pettingzoo(rewards):
    class Duel(Spaces):
        def step(self, action):
            return self.shown, rewards, [False, False], False, {}

    game = opened(Duel)
    game.reset(0)
    with pytest.raises(GameError, match="Several players need a PettingZoo game"):
        game.step({0: 0})
