import collections

import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.envs.python.openspiel_adapter import NAMES
from tests.envs.python_games import at_random, inferred_spec, opened, played, returns, seats

pyspiel = pytest.importorskip("pyspiel")


@pytest.mark.parametrize("name", [*NAMES, "2048", "cliff_walking", "oshi_zumo"])
def test_a_games_rewards_add_up_to_openspiels_returns(name):
    game = opened(f"openspiel:{name}")
    assert returns(at_random(game)) == pytest.approx(game.state.returns())
    assert game.state.is_terminal()


def test_kuhn_poker_shows_its_twelve_information_states():
    game = opened("openspiel:kuhn_poker")
    results = (result for seed in range(100) for result in at_random(game, seed))
    assert len({view.obs.tobytes() for result in results for view in result.views}) == 12


def test_chance_follows_its_probabilities_and_takes_no_step():
    game = opened("openspiel:2048")  # a new tile is a 4 one time in ten
    tiles = collections.Counter(
        tile for seed in range(1000) for tile in game.reset(seed).views[0].obs.ravel()
    )
    assert tiles[2] + tiles[4] == 2000
    assert tiles[4] / 2000 == pytest.approx(0.1, abs=0.025)


@pytest.mark.parametrize("name", ["leduc_poker", "negotiation"])  # the second rolls its own dice
def test_the_seed_decides_the_deal(name):
    def deal(seed):
        return opened(f"openspiel:{name}").reset(seed).views[0].obs.tobytes()

    assert deal(1) == deal(1)
    assert len(set(map(deal, range(8)))) > 1


def test_simultaneous_moves_are_one_step():
    first, last = played(opened("openspiel:matrix_rps"), lambda view: view.seat)
    assert (seats(first), last.reward) == ([0, 1], [-1, 1])  # rock against paper


def test_the_seat_is_added_only_where_the_observation_hides_it():
    (role,) = inferred_spec("openspiel:connect_four").roles
    assert role.sees_seat and (role.given[0].shape, role.given[0].grid) == ((3, 6, 7), (6, 7, 3))
    assert not inferred_spec("openspiel:kuhn_poker").roles[0].sees_seat


@pytest.mark.parametrize(
    ("name", "kind", "teams"),
    [
        ("kuhn_poker(players=3)", "competitive", None),
        ("tiny_bridge_4p", "competitive", ((0, 2), (1, 3))),
        ("tiny_hanabi", "cooperative", None),
        ("lewis_signaling", "cooperative", None),  # declared as general-sum
        ("matrix_pd", "mixed", None),
        ("catch", "cooperative", None),
    ],
)
def test_kind_and_teams_are_found(name, kind, teams):
    spec = inferred_spec(f"openspiel:{name}")
    assert (spec.kind, spec.teams) == (kind, teams)


def test_parameters_come_from_the_name_and_the_kwargs():
    (view,) = opened("openspiel:connect_four(rows=4)", columns=5).reset(0).views
    assert (view.obs.shape, np.sum(view.legal)) == ((3, 4, 5), 5)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mfg_crowd_modelling", "mean-field"),
        ("morpion_solitaire", "no information-state or observation tensor"),
        ("khun_poker", "Did you mean openspiel:kuhn_poker"),
        ("kuhn_poker(player=3)", "Did you mean players"),
        ("kuhn_poker(players=3", "unmatched brackets"),
    ],
)
def test_a_game_that_cannot_work_is_refused_with_the_reason(name, message):
    with pytest.raises(UsageError, match=message):
        opened(f"openspiel:{name}")
