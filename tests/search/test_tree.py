import random

import numpy as np
import pyspiel
import pytest

from sparring.core.errors import UsageError
from sparring.search import run
from tests.search.games import GlobalDice, Tree, UnseededDice, analyse

WIN, DRAW, LOSS = [1, -1], [0, 0], [-1, 1]

either_evaluator = pytest.mark.parametrize("value", [None, 0.0], ids=["rollouts", "network"])


def deep(end, seats=(0, 1), depth=40):
    """Too large to prove. Whatever is played, it ends so."""
    for level in range(depth):
        end = (seats[(depth - 1 - level) % len(seats)], end, end)
    return end


@either_evaluator
def test_a_seat_that_moves_twice_is_not_its_own_opponent(value):
    found = analyse([Tree((0, (1, WIN, LOSS), (0, LOSS, (0, LOSS, WIN)), DRAW))], 100, value)
    assert (found.action[0], found.values[0].tolist(), found.is_proven[0]) == (1, WIN, True)
    assert found.simulations[0] < 100


@either_evaluator
def test_each_of_three_seats_plays_for_itself(value):
    # Seat 1 could hurt seat 0 after action 0, but only at a cost to itself.
    root = (0, (1, [4, 2, 0], [0, 1, 5]), (2, [6, 0, 0], [1, 3, 2]), [2, 2, 2])
    found = analyse([Tree(root, seats=3)], 100, value, stakes_vary=True)
    assert (found.action[0], found.values[0].tolist()) == (0, [4, 2, 0])


def test_where_stakes_vary_the_first_win_found_does_not_end_the_search():
    found = analyse([Tree((0, WIN, (1, (0, LOSS, [3, -3]))))], 100, stakes_vary=True)
    assert (found.action[0], found.values[0].tolist()) == (1, [3, -3])


def test_a_move_that_is_proven_to_lose_is_avoided_however_good_it_looked():
    trap = (1, deep(WIN), deep(WIN), (0, (1, WIN, WIN, LOSS)))
    found = analyse([Tree((0, trap, deep(LOSS)))], 300)
    assert found.action[0] == 1 and not found.is_proven[0]


@pytest.mark.parametrize(
    ("kind", "end", "expected"),
    [
        ("competitive", [1, 0], [0.2, 0.8]),
        ("competitive", [1, 0, 0], [0.45, 0.8, -0.25]),
        ("competitive", WIN, [-0.8, 0.8]),
        ("cooperative", [1, 1], [0.8, 0.8]),
        ("mixed", [1, 0], [0.8, 0.8]),
    ],
)
def test_the_other_seats_share_what_the_movers_value_leaves(kind, end, expected):
    """Seat 0 was worth 0.8 at the root. Of three seats, seat 1 then gains 0.7 on its 0.1."""
    found = analyse([Tree((0, deep(end, (1, 0))), seats=len(end))], 1, 0.8, kind=kind)
    assert found.values[0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("game", [Tree, GlobalDice])
@pytest.mark.parametrize(("chance", "best"), [(0.1, 0), (0.9, 1)])
def test_a_gamble_is_worth_its_expectation_and_never_proven(game, chance, best):
    random.seed(0)
    root = (0, DRAW, {chance: (0, LOSS, WIN), None: (1, LOSS, WIN)})
    found = analyse([game(root) for _ in range(6)], 150)
    assert np.mean(found.action == best) > 0.8 and not found.is_proven.any()
    assert found.values[:, 0].mean() == pytest.approx(0.8 * best, abs=0.2)


def test_nothing_is_proven_in_a_game_whose_dice_come_from_the_system():
    assert not analyse([UnseededDice((0, {0.5: WIN, None: LOSS}))], 20).is_proven[0]


def test_a_certain_win_is_proven_in_a_game_that_also_has_chance():
    found = analyse([Tree((0, {0.9: WIN, None: LOSS}, (1, (0, LOSS, WIN))))], 100)
    assert (found.action[0], found.is_proven[0]) == (1, True)


def test_a_node_with_more_moves_than_it_keeps_is_not_proven_lost():
    found = analyse([Tree((0, *[LOSS] * 500), actions=600)], 400)
    assert not found.is_proven[0] and found.action[0] < 500


def test_tic_tac_toe_is_proven_a_draw_that_only_an_edge_holds():
    state = pyspiel.load_game("tic_tac_toe").new_initial_state()
    for action in (0, 4, 8):
        state.apply_action(action)
    found = analyse([state], 2000)
    assert (found.action[0] % 2, found.values[0].tolist(), found.is_proven[0]) == (1, DRAW, True)


def test_every_game_gets_its_own_answer_and_exactly_its_simulations(monkeypatch):
    monkeypatch.setattr(run, "_CHUNK_GAMES", 2)
    roots = [(0, *(deep(WIN if at == best else LOSS) for at in range(3))) for best in (2, 0, 1)]
    found = analyse([Tree(root) for root in roots], 150)
    assert found.action.tolist() == found.shares.argmax(1).tolist() == [2, 0, 1]
    assert found.simulations.tolist() == [150] * 3


def test_a_search_that_is_out_of_time_still_gives_its_best_move():
    found = analyse([Tree((0, deep(LOSS), deep(WIN)))], 10_000, seconds=0)
    assert (found.action[0], found.simulations[0]) == (1, 2)


def test_a_tree_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(run, "available_memory", lambda: 10**9)
    with pytest.raises(UsageError, match=r"needs about \d\.\d GB"):
        analyse([Tree(deep(WIN))], 1_000_000)
