import subprocess
import sys

import pytest

from sparring.core.errors import UsageError
from sparring.envs import catalog as catalog_module
from sparring.envs.catalog import canonical_id, catalog, make_env, names_code
from sparring.envs.config import EnvConfig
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
        ("gymnasium:CartPole-v1", "not supported by this release.*gymnax:CartPole-v1"),
        ("pettingzoo:classic/connect_four-v3", "not supported by this release.*connect_four"),
        ("openspiel:kuhn_poker", "not supported by this release"),
        ("jaxmarl:hanabi", "not supported by this release"),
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
    monkeypatch.setattr(catalog_module, "_is_installed", lambda prefix: prefix == "pgx")
    assert ("gymnax:CartPole-v1", "gymnax", "gymnax", False) in catalog()
    assert ("hex", "pgx", None, True) in catalog()
    with pytest.raises(UsageError, match=r'pip install "gymnax>=1\.1"'):
        make("gymnax:CartPole-v1")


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


def test_a_module_can_supply_one_of_our_own_environments():
    assert make("tests.probes:ConstantReward", truncate=True).spec.truncates


def test_overrides_leave_the_factorys_own_instance_alone():
    original = probes.RepeatedTurns()
    env = make_env(EnvConfig(id="game", kind="mixed"), lambda: original)
    assert (env.spec.kind, original.spec.kind) == ("mixed", "competitive")
