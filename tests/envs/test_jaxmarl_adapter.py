import importlib.util
import subprocess
import sys

import jax
import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.envs.jaxmarl_adapter import NAMES
from sparring.envs.random_play import random_games
from tests.envs.checks import assert_layout_obeys_contract, choose, make

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("jaxmarl"), reason="needs jaxmarl")
KEY = jax.random.key(0)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_every_listed_game_obeys_the_contract(name):
    assert_layout_obeys_contract(make(f"jaxmarl:{name}"))


@pytest.mark.slow
def test_a_time_limit_truncates_and_keeps_the_final_observation():
    env = make("jaxmarl:MPE_simple_spread_v3", max_steps=0)
    state, _ = jax.jit(env.reset)(KEY)
    _, last = jax.jit(env.step)(state, (choose(1, 2, 3),), KEY)
    moves = dict(zip(env.env.agents, np.int32([1, 2, 3]), strict=True))
    obs, _, rewards, dones, _ = env.env.step_env(KEY, state[0], moves)
    assert dones["__all__"] and last.truncated and not last.terminated
    np.testing.assert_allclose(last.movers[0].obs["obs"], list(obs.values()), atol=1e-6)
    np.testing.assert_allclose(last.reward[:, 0], list(rewards.values()), atol=1e-6)
    assert last.movers[0].seat.tolist() == [0, 1, 2]


@pytest.mark.slow
def test_the_coin_games_last_round_ends_in_truncation():
    env = make("jaxmarl:coin_game", num_inner_steps=2, num_outer_steps=2)
    games = random_games(env, games=1, steps=4)
    assert games.truncated[0].tolist() == [False, False, False, False, True]
    assert not games.terminated.any()


def test_seats_with_unequal_spaces_are_roles():
    env = make("jaxmarl:MPE_simple_speaker_listener_v4")
    assert_layout_obeys_contract(env)
    assert [role.name for role in env.spec.roles] == ["speaker", "listener"]


def test_overcooked_has_a_shaping_signal_and_takes_a_layout():
    env = make("jaxmarl:overcooked_v2", layout="coord_ring")
    assert (env.spec.kind, env.spec.signals) == ("cooperative", ("extrinsic", "shaping"))
    assert env.spec.roles[0].observation[0].shape[:2] == (5, 5)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_first_overcooked_has_the_shape_that_it_returns_and_not_the_one_it_declares():
    assert make("jaxmarl:overcooked").spec.roles[0].observation[0].shape == (4, 5, 26)


def test_hanabi_is_played_in_turns():
    assert not make("jaxmarl:hanabi").spec.simultaneous


@pytest.mark.slow
def test_hanabis_mover_has_its_own_mask():
    env = make("jaxmarl:hanabi")
    (state, now), step, order = jax.jit(env.reset)(KEY), jax.jit(env.step), []
    for _ in range(4):
        (movers,) = now.movers
        order.append(movers.seat.item())
        theirs = env.env.get_legal_moves(state[0])[f"agent_{order[-1]}"]
        np.testing.assert_array_equal(movers.legal[0], theirs)
        assert theirs.sum() > 1  # a waiting player has only its pass
        state, now = step(state, (choose(np.flatnonzero(theirs)[-1]),), KEY)
    assert order in ([0, 1, 0, 1], [1, 0, 1, 0])


def test_arguments_are_checked():
    with pytest.raises(UsageError, match="Did you mean num_agents"):
        make("jaxmarl:switch_riddle", agents=4)


@pytest.mark.slow
def test_making_a_game_prints_nothing_and_leaves_the_streams_alone():
    script = """
import io, sys
from sparring.envs.random_play import random_games
from tests.envs.checks import make
sys.stderr = mine = io.StringIO()
make("jaxmarl:switch_riddle")
assert sys.stderr is mine
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


@pytest.mark.parametrize(("last_move", "ending"), [(2, (True, False)), (0, (False, True))])
def test_a_game_that_really_ends_on_its_last_allowed_step_is_terminated(last_move, ending):
    env = make("jaxmarl:switch_riddle")
    (state, now), step = jax.jit(env.reset)(KEY), jax.jit(env.step)
    for move in (0, 0, 0, 0, 0, last_move):  # 0 does nothing, and 2 tells
        assert not (now.terminated or now.truncated)
        state, now = step(state, (choose(move, move, move),), KEY)
    assert (now.terminated, now.truncated) == ending
    assert now.alive.all()


@pytest.mark.filterwarnings("ignore")
def test_a_game_whose_results_are_not_by_agent_is_refused_with_the_cause():
    with pytest.raises(UsageError, match=r"its observations as a dict with the keys \[0, 1\]"):
        make("jaxmarl:storm")
