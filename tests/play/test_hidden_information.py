"""Whatever the agent hides, the person is shown the same until the game ends."""

import contextlib
import io
import itertools
import json

import pytest

from sparring.envs.catalog import make_env, open_game
from sparring.envs.config import EnvConfig
from sparring.play.live_game import LiveGame
from sparring.play.opponents import Opponents
from sparring.play.rendering import renderable
from sparring.play.terminal import play_in_terminal
from sparring.play.web.session import PlaySession
from sparring.players import RANDOM, BotPlayer
from sparring.rollout.runtime import EnvRuntime
from tests.play import hidden_coin
from tests.probes import Scripted

BOTS = [f"{hidden_coin.__file__}:{name}" for name in ("heads", "tails")]


@contextlib.contextmanager
def coin_game(perfect_information=None, **kwargs):
    config = EnvConfig(
        id=f"{hidden_coin.__file__}:HiddenCoin",
        kwargs=kwargs,
        workers=0,
        perfect_information=perfect_information,
    )
    with renderable(EnvRuntime(make_env(config), config, BOTS), images=True) as runtime:
        yield runtime


def web_session(runtime, agent, seat=1):
    opponents = Opponents("random", agent, read_player=None)
    return PlaySession("game", runtime, opponents, seat, itertools.count(), 100)


def press(session, action):
    session.move(session.state()["turn"], action)
    return session.state() | {"turn": None}


def typed(runtime, agent, text):
    screen = io.StringIO()
    play_in_terminal(LiveGame(runtime, agent, 1, 0, 100), io.StringIO(text), screen)
    return screen.getvalue()


@pytest.mark.parametrize("kwargs", [{}, {"modes": ["rgb_array"]}, {"render_mode": "ansi"}], ids=str)
def test_the_page_gets_the_same_whatever_is_hidden_and_the_moves_at_the_end(kwargs):
    sent, ends = [], []
    with coin_game(**kwargs) as runtime:
        for bot in BOTS:
            session = web_session(runtime, BotPlayer(bot))
            sent.append([session.state() | {"turn": None}, press(session, 0)])
            ends.append(press(session, 0))
    assert sent[0] == sent[1]
    assert [state["text"] for state in sent[0]] == ["obs: [0.]", "obs: [1.]"]
    assert "env.perfect_information=true" in " ".join(sent[0][0]["notes"])
    assert [move["name"] for move in ends[1]["moves"] if move["seat"] == 0] == ["1", "1"]
    assert [end["result"]["verdict"] for end in ends] == ["You win", "You lose"]


def test_the_terminal_prints_the_same_whatever_is_hidden_and_the_moves_at_the_end():
    with coin_game() as runtime:
        left = [typed(runtime, BotPlayer(bot), "0\nq\n") for bot in BOTS]
        whole = typed(runtime, BotPlayer(BOTS[0]), "0\n1\n")
    assert left[0] == left[1] and "plays" not in left[0]
    assert "The moves:\nThe agent plays 0.\nYou play 0.\nYou play 1.\n" in whole
    assert "coin" not in whole


def test_a_jax_game_that_declares_nothing_hides_the_agents_moves_too():
    game = Scripted([(0, (0, 0)), (1, (0, 0))])
    assert "plays" not in typed(EnvRuntime(game), RANDOM, "q\n")
    game.public_moves = True
    assert "The agent plays" in typed(EnvRuntime(game), RANDOM, "q\n")


@pytest.mark.parametrize(
    ("declared", "moves", "picture", "probabilities"),
    [
        ({"public_moves": True}, True, False, False),
        ({"safe_render": True}, False, True, False),
        ({"perfect_information": True}, True, True, True),
    ],
    ids=str,
)
def test_a_game_shows_just_what_it_declares(declared, moves, picture, probabilities):
    with coin_game(**declared) as runtime:
        session = web_session(runtime, RANDOM)
        state = session.state()
        while not state["legal"]:
            state = press(session, None)
    assert bool(state["moves"]) == moves
    assert ("coin" in state["text"]) == picture
    assert ("probability" in json.dumps(state)) == probabilities


def test_who_only_watches_sees_everything():
    with coin_game(modes=["rgb_array"]) as runtime:
        state = press(web_session(runtime, RANDOM, seat=None), None)
    assert state["image"] and state["moves"][0]["options"]


@pytest.mark.parametrize(
    ("id", "kwargs", "public_moves", "safe_render"),
    [
        ("openspiel:phantom_ttt", {}, False, True),
        ("openspiel:hearts", {}, False, True),
        ("openspiel:goofspiel", {"imp_info": True}, False, True),
        ("openspiel:goofspiel", {}, True, True),
        ("openspiel:leduc_poker", {}, True, True),
        ("pettingzoo:classic/leduc_holdem-v4", {}, True, False),
        ("pettingzoo:classic/rps-v2", {}, True, True),
        ("pettingzoo:mpe/simple_adversary-v3", {}, False, False),
        ("pettingzoo:mpe/simple_tag-v4", {}, False, True),
        ("pettingzoo:mpe/simple_tag-v4", {"num_agent_neighbors": 1}, False, False),
    ],
)
def test_adapters_say_what_every_seat_sees(id, kwargs, public_moves, safe_render):
    with contextlib.closing(open_game(EnvConfig(id=id, kwargs=kwargs))) as game:
        assert game.visibility() == (public_moves, safe_render, False)


def test_a_users_wrapper_may_hide_what_the_game_inside_does_not():
    import pettingzoo
    from pettingzoo.utils import BaseWrapper

    class Blindfold(BaseWrapper):
        pass

    def make():
        return Blindfold(pettingzoo.make("aec", "classic/rps-v2"))

    assert open_game(EnvConfig(id="own.py:make"), make).visibility() == (False, False, False)
