"""A game's own `describe` and `describe_action` decide what a person sees."""

import io
import json
from pathlib import Path

import pytest

from sparring.envs.catalog import make_env, open_game
from sparring.envs.config import EnvConfig
from sparring.envs.python.images import image_of
from sparring.play.live_game import LiveGame
from sparring.play.terminal import play_in_terminal
from sparring.players import RANDOM
from sparring.rollout.runtime import EnvRuntime
from tests.play.hidden_coin import HiddenCoin
from tests.play.test_hidden_information import press, web_session

BLUFF = f"{Path(__file__).parents[2]}/examples/bluff.py:Bluff"


class DescribedCoin(HiddenCoin):
    def describe(self, seat):
        return f"{self.guesses} guesses"

    def describe_action(self, action, seat):
        is_secret = self.agent_selection == "hider" and seat == 1
        return None if is_secret else ["heads", "tails"][action]


@pytest.fixture(scope="module")
def bluff():
    with EnvRuntime(make_env(EnvConfig(id=BLUFF, workers=0))) as runtime:
        yield runtime


def test_the_terminal_takes_names_and_numbers_and_never_shows_a_secret_move(bluff):
    game, screen = LiveGame(bluff, RANDOM, 1, 0, 100), io.StringIO()
    play_in_terminal(game, io.StringIO("4\n5\n6\n7\ncheck\nCall\n"), screen)
    shown = screen.getvalue()
    assert game.ended and "You hold: " in shown and "You laid: " in shown
    assert "] lay " in shown and "The agent: lay" not in shown and "secret" not in shown
    assert "The agent: bet" in shown or "The agent: check" in shown


def test_the_page_has_named_moves_and_never_gets_a_secret_one(bluff):
    session = web_session(bluff, RANDOM)
    states = [session.state()]
    assert states[0]["moves"] == [] and states[0]["legal"][0]["name"].startswith("lay ")
    while not states[-1]["result"]:
        states.append(press(session, states[-1]["legal"][0]["action"]))
    theirs = [[move for move in state["moves"] if move["seat"] == 0] for state in states]
    assert theirs[1][0]["name"] in ("check", "bet") and not theirs[1][0]["options"]
    assert theirs[-1][0]["options"] and "lay" not in json.dumps(theirs)


def test_a_pettingzoo_game_names_its_moves_and_keeps_its_secrets_in_the_same_way():
    config = EnvConfig(id="own.py:DescribedCoin", kwargs={"render_mode": "rgb_array"})
    with EnvRuntime(make_env(config, DescribedCoin)) as runtime:
        state = web_session(runtime, RANDOM).state()
    assert (state["text"], state["moves"], state["notes"]) == ("0 guesses", [], [])
    assert [move["name"] for move in state["legal"]] == ["heads", "tails"]
    assert image_of(open_game(config, DescribedCoin)) is None
