import io

import jax
import pytest

from sparring.cli.commands.play import play as command
from sparring.core.errors import UsageError
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.play.boards import layout_of
from sparring.play.live_game import LiveGame
from sparring.play.terminal import _ask, play_in_terminal
from sparring.players import RANDOM
from sparring.rollout.runtime import EnvRuntime
from tests.probes import ConstantReward, MixedActions, Scripted, UnequalRoles


def play(env, typed, seat=0, max_steps=100):
    screen = io.StringIO()
    play_in_terminal(
        LiveGame(EnvRuntime(env), RANDOM, seat, 0, max_steps), io.StringIO(typed), screen
    )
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


def test_a_king_in_check_is_announced_before_the_person_moves():
    with EnvRuntime(make_env(EnvConfig(id="pettingzoo:classic/chess-v6", workers=0))) as runtime:
        game, screen = LiveGame(runtime, RANDOM, 0, 0, 100), io.StringIO()
        checks = ["r...k...", *["........"] * 3, ".b......", "........", "........", "....K..."]
        quiet = [row.replace("b", ".") for row in checks]
        game.picture = lambda _: "\n".join(quiet if game.steps else checks)
        play_in_terminal(game, io.StringIO("e2e4\nq\n"), screen, layout_of("chess"))
    first, second = screen.getvalue().split("The agent plays")
    assert "Check!\nLegal moves" in first and "Check!" not in second


def test_the_end_of_input_quits():
    assert play(Scripted([(0, (1, -1))]), "").endswith("You left the game.\n")


def test_a_simultaneous_move_is_announced_only_after_the_persons():
    game = UnequalRoles()
    game.public_moves = True
    shown = play(game, "2\n", seat=1)
    assert shown.index("Legal moves: 0 1 2") < shown.index("The agent plays")


def test_a_watched_game_is_cut_off_at_the_limit():
    shown = play(ConstantReward(length=50), "", seat=None, max_steps=3)
    assert shown.endswith("cut off after 3 steps, with a return of 3.00.\n")


def test_a_game_that_is_cut_off_is_not_a_draw():
    shown = play(Scripted([(0, (0, 0)), (1, (0, 0)), (0, (1, -1))]), "1\n", max_steps=2)
    assert shown.endswith("The game was cut off after 2 steps, so it has no result.\n")


@pytest.mark.parametrize("id", ["tic_tac_toe", "openspiel:pig"])
def test_nothing_is_compiled_once_the_person_is_asked_to_move(id, caplog):
    with EnvRuntime(make_env(EnvConfig(id=id, workers=0))) as runtime:
        game = LiveGame(runtime, RANDOM, 0, 0, 100)
        with jax.log_compiles():
            for _ in range(3):
                game.step(next(iter(game.legal_moves()), 0))
    assert game.steps == 3 and "Compiling" not in caplog.text


def test_a_public_die_is_announced():
    assert "Chance: Roll " in play(make_env(EnvConfig(id="openspiel:pig", workers=0)), "roll\n")


def test_a_remark_on_a_move_need_not_be_typed():
    assert _ask({0: "Pass (fold)", 1: "Bet (call)"}, io.StringIO("bet\n"), io.StringIO()) == 1


def test_continuous_actions_can_be_watched_but_not_typed():
    assert "The game is over" in play(MixedActions(), "", seat=None)
    with pytest.raises(UsageError, match="continuous"):
        play(MixedActions(), "")


@pytest.mark.parametrize(
    ("typed", "action"),
    [("bxc3", 4), ("Bxc3", 9), ("BXC3\nBxc3", 9), ("BXC3\nbxc3", 4), ("nf3", 2)],
)
def test_case_tells_a_pawns_move_from_a_bishops(typed, action):
    moves = {2: "Nf3", 4: "bxc3", 9: "Bxc3"}
    assert _ask(moves, io.StringIO(f"{typed}\n"), io.StringIO()) == action


def play_command(agent, env, typed, capsys, monkeypatch, seat="0"):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    command(agent, env, [], seat=seat, seed="0", greedy=None, web=False, port="0")
    return capsys.readouterr().out


def test_a_python_games_move_is_named_as_it_was_before_the_step(capsys, monkeypatch, tmp_path):
    (tmp_path / "own.py").write_text(
        "import pyspiel\n"
        "def bot(obs, legal):\n"
        "    return int(legal.argmax())\n"
        "def game():\n"
        "    return pyspiel.load_game('chess')\n"
    )
    bot, game = f"{tmp_path}/own.py:bot", f"{tmp_path}/own.py:game"
    shown = play_command(bot, game, "", capsys, monkeypatch)  # OpenSpiel's White has seat 1
    assert "The agent plays a3." in shown  # once made, the same action would read as Black's


@pytest.mark.slow
def test_a_pettingzoo_board_is_drawn_and_played_to_its_end(capsys, monkeypatch):
    game, every_square = "pettingzoo:classic/tictactoe-v3", "\n".join("012345678")
    shown = play_command("random", game, every_square, capsys, monkeypatch)
    assert ". . .\n. . .\n. . .\nYou are X." in shown and "The game is over" in shown


def test_a_move_that_the_game_hides_is_not_announced(capsys, monkeypatch):
    shown = play_command("random", "openspiel:phantom_ttt", "", capsys, monkeypatch, seat="1")
    assert "Legal moves" in shown and "plays" not in shown
