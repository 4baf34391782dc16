import io

import pytest

from sparring.core.errors import UsageError
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.judge.arena import RANDOM
from sparring.present.game import LiveGame
from sparring.present.terminal import play_in_terminal
from sparring.rollout.venue import Venue
from tests.probes import ConstantReward, MixedActions, Scripted, UnequalRoles


def play(env, typed, seat=0, max_steps=100):
    screen = io.StringIO()
    play_in_terminal(LiveGame(Venue(env), RANDOM, seat, 0, max_steps), io.StringIO(typed), screen)
    return screen.getvalue()


def test_wrong_input_is_asked_again_and_case_and_spaces_are_forgiven():
    shown = play(make_env(EnvConfig(id="tic_tac_toe")), "z9\n\n  B 2 \nb2\nq\n")
    assert "'z9' is not a legal move" in shown
    assert "'b2' is not a legal move" in shown  # by then it is taken
    assert shown.count("The agent plays") == 1
    assert shown.endswith("You left the game.\n")


@pytest.mark.parametrize(
    ("rewards", "verdict"), [((-1, 1), "You win"), ((5, 3), "You lose"), ((-2, -2), "a draw")]
)
def test_the_result_is_the_persons_own(rewards, verdict):
    shown = play(Scripted([(0, (0, 0)), (1, rewards)]), "1\n", seat=1)
    assert "obs: [1.]" in shown  # a game without a picture shows its observation
    assert verdict in shown


def test_the_end_of_input_quits():
    assert play(Scripted([(0, (1, -1))]), "").endswith("You left the game.\n")


def test_a_simultaneous_move_is_announced_only_after_the_persons():
    shown = play(UnequalRoles(), "2\n", seat=1)
    assert shown.index("Legal moves: 0 1 2") < shown.index("The agent plays")


def test_a_watched_game_is_cut_off_at_the_limit():
    shown = play(ConstantReward(length=50), "", seat=None, max_steps=3)
    assert shown.endswith("cut off after 3 steps, with a return of 3.00.\n")


def test_continuous_actions_can_be_watched_but_not_typed():
    assert "The game is over" in play(MixedActions(), "", seat=None)
    with pytest.raises(UsageError, match="continuous"):
        play(MixedActions(), "")
