import re
import subprocess
import sys

import pytest

from sparring.cli.printouts.envs import game_lines
from sparring.core.errors import UsageError
from sparring.envs.catalog import canonical_id, catalog, make_env, names_code, open_game
from sparring.envs.config import EnvConfig
from sparring.envs.registry import Library
from tests import probes
from tests.envs.checks import make

FACTORY = """
from pgx.hex import Hex

def small(size: int):
    return Hex(size=size)

def broken():
    return 1 / 0
"""


@pytest.fixture
def games_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    path = tmp_path / "games.py"
    path.write_text(FACTORY)
    return path


def test_listing_games_imports_no_library_and_starts_no_backend():
    script = """
import sys
from sparring.envs.catalog import canonical_id, catalog
assert canonical_id("pgx:hex") == "hex" and "jax" not in sys.modules
assert catalog() and not {"pgx", "gymnax"} & set(sys.modules)
import jax
jax.config.update("jax_num_cpu_devices", 3)  # refused once a backend has started
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_each_game_has_one_canonical_id():
    assert canonical_id("pgx:connect_four") == canonical_id("connect_four") == "connect_four"
    assert canonical_id("Gymnax:CartPole-v1") == "gymnax:CartPole-v1"
    assert canonical_id("My.games:Make") == "My.games:Make"


def test_only_modules_and_files_name_code():
    assert all(map(names_code, ["games:make", "a/games.py:make", r"C:\a\games.py:make"]))
    assert not any(map(names_code, ["hex", "pgx:hex", "gymnax:CartPole-v1", "openspiel:go"]))


@pytest.mark.parametrize(
    ("id", "message"),
    [
        ("conect_four", "Did you mean connect_four"),
        ("go", "go_9x9 or go_19x19"),
        ("CartPole-v1", "Did you mean gymnax:CartPole-v1"),
        ("gymanx:CartPole-v1", "Did you mean gymnax:CartPole-v1"),
        ("", "sparring envs"),
        ("gymnasium:CartPol-v1", "Did you mean gymnasium:CartPole-v1"),
        ("pettingzoo:connect_four_v3", "Did you mean pettingzoo:classic/connect_four-v3"),
        ("bridge_bidding", "needs a download"),
        ("gymnax:MNISTBandit-bsuite", "needs a download"),
        ("games.py", "games.py:NAME"),
        ("absent.py:make", "no file"),
        ("absent_module.games:make", "no module named absent_module.games"),
        ("math:pi", "no function or class named pi"),
        ("platform:system", "returned str"),
    ],
)
def test_a_name_that_cannot_work_is_refused_with_the_reason(id, message):
    with pytest.raises(UsageError, match=message):
        make(id)


def test_a_missing_extra_is_listed_and_gets_its_install_command(monkeypatch):
    monkeypatch.setattr(Library, "is_installed", property(lambda own: own.package == "pgx"))
    assert ("gymnax:CartPole-v1", "gymnax", "gymnax", False) in catalog()
    assert ("hex", "pgx", None, True) in catalog()
    with pytest.raises(UsageError, match=r'pip install "gymnax>=1\.1"'):
        make("gymnax:CartPole-v1")


@pytest.mark.parametrize(
    ("id", "command"),
    [
        ("jaxmarl:hanabi", 'pip install "jaxmarl>=0.2" "gymnax>=1.1"'),
        ("openspiel:kuhn_poker", 'pip install "open-spiel>=2.0"'),
        ("pettingzoo:classic/rps-v2", 'pip install "pettingzoo[classic]>=1.28" "mpe2>=1.2"'),
    ],
)
def test_each_library_has_its_install_command(monkeypatch, id, command):
    monkeypatch.setattr(Library, "is_installed", False)
    with pytest.raises(UsageError, match=re.escape(f"Run: {command}")):
        make(id)
    listing = "\n".join(game_lines(catalog(), 80))
    assert id in listing and command in listing


def test_a_missing_import_gets_its_install_command_too(monkeypatch, games_file):
    pytest.importorskip("pettingzoo")
    monkeypatch.setitem(sys.modules, "mpe2", None)
    with pytest.raises(UsageError, match=r'pip install "mpe2>=1\.2"'):
        make("pettingzoo:mpe/simple-v3")
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    games_file.write_text("import pyspiel")
    with pytest.raises(UsageError, match=r'pip install "open-spiel>=2\.0"'):
        make(f"{games_file}:env")


@pytest.mark.parametrize(
    ("id", "kwargs", "message"),
    [
        ("hex", {"sise": 5}, "env.kwargs.sise .* Did you mean size"),
        ("hex", {"size": "big"}, "env.kwargs.size must be of type int"),
        ("hex", {"size": -3}, "env.kwargs.size=-3"),
        ("tic_tac_toe", {"size": 4}, "It takes none"),
    ],
)
def test_a_bad_argument_is_named(id, kwargs, message):
    with pytest.raises(UsageError, match=message):
        make(id, **kwargs)


def test_a_factory_in_a_file_is_called_with_the_kwargs(games_file):
    assert make(f"{games_file}:small", size="3").spec.roles[0].action.branches == (10,)
    with pytest.raises(UsageError, match=r"Set env\.kwargs\.size"):
        make(f"{games_file}:small")


def test_a_factory_that_fails_is_located(games_file):
    with pytest.raises(UsageError, match=r"ZeroDivisionError.*games\.py, line 8"):
        make(f"{games_file}:broken")


@pytest.mark.parametrize(
    ("library", "made", "seats"),
    [
        ("gymnasium", "gymnasium.make('CartPole-v1')", 1),
        ("pettingzoo", "pettingzoo.make('aec', 'classic/tictactoe-v3')", 2),
        ("pettingzoo", "pettingzoo.make('parallel', 'classic/rps-v2')", 2),
        ("pyspiel", "pyspiel.load_game('kuhn_poker(players=3)')", 3),
        ("jaxmarl", "jaxmarl.make('switch_riddle', num_agents=4)", 4),
        ("tests.probes", "tests.probes.RepeatedTurns()", 3),
    ],
)
def test_a_file_may_give_a_game_of_any_library(games_file, capsys, library, made, seats):
    pytest.importorskip(library)
    capsys.readouterr()
    games_file.write_text(f"import {library}\nprint('hello')\nenv = lambda: {made}\nready = env()")
    assert make(f"{games_file}:env").spec == make(f"{games_file}:ready").spec
    assert make(f"{games_file}:env").spec.seats == seats
    assert capsys.readouterr().out == ""


def test_a_ready_python_game_is_copied_for_each_table(games_file):
    games_file.write_text("import gymnasium\nready = gymnasium.make('CartPole-v1')")
    one, other = (open_game(EnvConfig(id=f"{games_file}:ready")) for _ in range(2))
    assert one.env.unwrapped is not other.env.unwrapped


@pytest.mark.parametrize(
    ("roles", "message"),
    [(None, "has no spec"), ([(0,), (2,)], r"seats \[0, 2\]"), ([(0,), (1,)], "same name")],
)
def test_one_of_our_own_environments_needs_a_sound_spec(roles, message):
    env = probes.RepeatedTurns()
    listed = tuple(env.spec.roles[0].model_copy(update={"seats": each}) for each in roles or ())
    env.spec = roles and env.spec.model_copy(update={"roles": listed})
    with pytest.raises(UsageError, match=message):
        make_env(EnvConfig(id="game"), lambda: env)


def test_a_module_can_supply_one_of_our_own_environments():
    assert make("tests.probes:ConstantReward", truncate=True).spec.truncates


def test_overrides_leave_the_factorys_own_instance_alone():
    original = probes.RepeatedTurns()
    env = make_env(EnvConfig(id="game", kind="mixed"), lambda: original)
    assert (env.spec.kind, original.spec.kind) == ("mixed", "competitive")
