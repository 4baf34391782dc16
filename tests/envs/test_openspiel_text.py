import random

import numpy as np
import pytest

from sparring.envs.catalog import open_game
from sparring.envs.config import EnvConfig


def after(id, history):
    game = open_game(EnvConfig(id=f"openspiel:{id}"))
    game.reset(0)
    game.state = game.game.new_initial_state()
    for action in history:
        game.state.apply_action(action)
    return game


@pytest.mark.parametrize(
    ("id", "history", "text", "ending"),
    [
        (
            "kuhn_poker",
            [2, 0, 1, 1],
            "Your card: K\nPot: 4 (2 from you, 2 from seat 1)",
            "Showdown: you have K, seat 1 has J.",
        ),
        (
            "kuhn_poker",
            [2, 0, 0, 1, 0],
            "Your card: K\nPot: 3 (1 from you (folded), 2 from seat 1)",
            "You folded.",
        ),
        (
            "kuhn_poker(players=3)",
            [3, 0, 1, 0, 1, 0, 1],
            "Your card: A\nPot: 5 (2 from you, 2 from seat 1, 1 from seat 2 (folded))",
            "Showdown: you have A, seat 1 has J.",
        ),
        (
            "leduc_poker",
            [3, 0, 2, 1, 1, 2, 1],
            "Your card: Q\nPublic card: J\nPot: 14 (7 from you, 7 from seat 1)",
            "Showdown: you have Q, seat 1 has J.",
        ),
        (
            "leduc_poker(suit_isomorphism=true)",
            [2, 0, 2, 0],
            "Your card: K\nPublic card: not dealt yet\nPot: 4 (3 from you, 1 from seat 1 (folded))",
            "Nobody called your bet.",
        ),
        (
            "universal_poker",
            [6, 14, 3, 1, 0],
            "Your card: 3h\nPublic card: 2c\nPot: 2400 (1200 from you, 1200 from seat 1)",
            "Showdown: you have 3h, seat 1 has 5h.",
        ),
        (
            "liars_dice(numdice=2)",
            [4, 0, 1, 2, 7, 24],
            "Your dice: 5 1\nLast bid: 2 showing 2. The highest face is wild.",
            "The dice are shown: you have 5 1, seat 1 has 2 3.",
        ),
    ],
)
def test_cards_the_pot_and_the_showdown_are_in_words(id, history, text, ending):
    game = after(id, history)
    assert game.state.is_terminal()
    assert (game.render(0), game.end_reason(0)) == (text, ending)


@pytest.mark.parametrize("id", ["kuhn_poker", "leduc_poker", "universal_poker", "liars_dice"])
def test_the_text_tells_no_more_than_the_seats_information_state(id):
    game, rng, texts = open_game(EnvConfig(id=f"openspiel:{id}")), random.Random(0), {}
    for seed in range(100):
        result = game.reset(seed)
        while not result.terminated:
            assert game.chance_outcomes() == []
            for seat in (0, 1):
                known, text = (seat, game.state.information_state_string(seat)), game.render(seat)
                assert texts.setdefault(known, text) == text
            (view,) = result.views
            result = game.step({view.seat: int(rng.choice(np.flatnonzero(view.legal)))})


def test_kuhns_pass_and_bet_say_when_they_fold_and_call():
    assert [after("kuhn_poker", [0, 1]).action_name(0, a) for a in (0, 1)] == ["Pass", "Bet"]
    facing = after("kuhn_poker", [0, 1, 1])
    assert [facing.action_name(1, a) for a in (0, 1)] == ["Pass (fold)", "Bet (call)"]


def test_public_dice_are_told_once():
    pig = after("pig", [])
    pig.step({0: 0})
    face = pig.state.history()[-1] + 1
    assert pig.chance_outcomes() == [f"Roll {face}"]
    pig.step({pig.state.current_player(): 1})
    assert pig.chance_outcomes() == []
    (opening,) = after("backgammon", []).chance_outcomes()
    assert " starts, Roll " in opening and "outcome" not in opening
