import numpy as np
import pgx.tic_tac_toe
import pytest

from sparring.cli.printouts.check_env import report_lines
from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, Role
from sparring.envs.catalog import make_and_infer, make_env
from sparring.envs.checking.report import check_game
from sparring.envs.config import EnvConfig
from sparring.envs.stakes import stakes_vary
from tests.envs.python_games import OneShot

ROLE = Role(seats=(0, 1), observation=(ObservationField(shape=(1,)),), action=ActionSpace())
DUEL = EnvSpec(roles=(ROLE,))


def facts(id, factory=None, **config):
    spec = make_env(EnvConfig(id=id, **config), factory).spec
    return spec.perfect_information, spec.stakes_vary


@pytest.mark.parametrize(
    ("id", "expected"),
    [
        ("tic_tac_toe", (True, False)),
        ("go_9x9", (True, False)),
        ("backgammon", (True, True)),
        ("kuhn_poker", (False, True)),
        ("leduc_holdem", (False, True)),
        ("openspiel:connect_four", (True, False)),
        ("openspiel:leduc_poker", (False, True)),
        ("openspiel:liars_dice", (False, False)),
        ("openspiel:goofspiel(num_cards=4)", (False, False)),
        ("pettingzoo:classic/tictactoe-v3", (True, False)),
    ],
)
def test_a_library_game_has_the_facts_of_its_rules(id, expected, monkeypatch):
    monkeypatch.delattr("sparring.envs.random_play.random_returns")  # nothing is compiled
    assert facts(id) == expected


def test_a_subclass_is_hidden_and_its_stakes_are_measured_and_stored():
    class Own(pgx.tic_tac_toe.TicTacToe):
        pass

    env, stored = make_and_infer(EnvConfig(id="own:game"), Own)
    assert (env.spec.perfect_information, env.spec.stakes_vary) == (False, False)
    assert (stored.perfect_information, stored.stakes_vary) == (None, False)
    assert facts("own:game", Own, perfect_information=True, stakes_vary=True) == (True, True)


@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
@pytest.mark.parametrize(
    ("games", "vary"),
    [
        ([(1, -1), (-1, 1), (0, 0)] * 4, False),
        ([(1, 0), (0, 1), (0.5, 0.5)] * 4, False),
        ([(1, -1), (-1, 1), (2, -2)] * 4, True),
        ([(5, -5), (-1, 1)] * 4, True),  # unequal pay
        ([(1, -1), (-1, 1)] * 3, True),  # too few games
        ([(0, 0)] * 32, True),
        ([], True),
    ],
)
def test_stakes_vary_unless_the_score_is_seen_to_fix_the_gain(games, vary, unit):
    assert stakes_vary(DUEL, [unit * np.array(game) for game in games]) == vary


@pytest.mark.parametrize(("prize", "line"), [(1, "score ranks"), (3, "mean return ranks")])
def test_check_env_prints_the_facts_that_a_python_game_is_trained_with(prize, line):
    def game():
        return OneShot("p0 p1", lambda a: (prize, -prize) if a[0] == a[1] else (-1, 1))

    assert facts("own:game", game) == (False, prize > 1)
    text = "\n".join(report_lines("game", check_game(EnvConfig(id="own:game"), game), 100))
    assert line in text and "env.perfect_information=true" in text


@pytest.mark.parametrize(
    ("name", "grid"), [("capture_the_flag", (5, 7, 5)), ("pathfinding", (3, 7, 5))]
)
def test_openspiel_says_where_its_channels_are(name, grid):
    (field, *_) = make_env(EnvConfig(id=f"openspiel:{name}")).spec.roles[0].observation
    assert field.grid == grid


def test_kriegspiel_is_played_and_takes_its_odd_parameter():
    assert not facts("openspiel:kriegspiel", kwargs={"50_move_rule": False})[0]


@pytest.mark.parametrize(
    "id", ["openspiel:nim", "openspiel:python_tic_tac_toe", "pettingzoo:mpe/simple-v3"]
)
def test_a_librarys_own_games_can_be_made_by_any_worker(id):
    assert make_env(EnvConfig(id=id)).config.workers == "auto"
