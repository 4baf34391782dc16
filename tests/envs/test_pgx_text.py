import functools

import jax
import numpy as np
import pytest

from tests.envs.checks import choose, large_game, make

KEY = jax.random.key(1)


class Table:
    """A game played by typing names, which checks that they are unique at every turn."""

    def __init__(self, id, **kwargs):
        self.env, reset, self._step = self._compiled(id, **kwargs)
        self.state, self.time_step = reset(KEY)

    @staticmethod
    @functools.cache
    def _compiled(id, **kwargs):
        env = make(id, **kwargs)
        return env, jax.jit(env.reset), jax.jit(env.step)

    def moves(self):
        legal = np.flatnonzero(self.state.game.legal_action_mask)
        moves = {self.env.action_name(self.state, action): action for action in legal}
        assert len(moves) == len(legal)
        return moves

    def play(self, *names):
        for name in names:
            self.state, self.time_step = self._step(self.state, (choose(self.moves()[name]),), KEY)
        return self

    def alter(self, **fields):
        self.state = self.state._replace(game=self.state.game.replace(**fields))
        return self

    def view(self, seat=0):
        return self.env.render(self.state, seat)

    def row(self, index, seat=0):
        return " ".join(self.view(seat).splitlines()[index].split())


@pytest.mark.parametrize(
    ("id", "kwargs", "moves", "row", "drawn"),
    [
        ("tic_tac_toe", {}, ["c1", "a1", "b2"], 1, "1 O . X"),
        ("connect_four", {}, ["1", "7", "1"], 6, "X . . . . . O"),
        ("othello", {}, ["d3", "c3", "c4"], 3, "3 . . O X . . . ."),
        ("hex", {"size": 3}, ["b1", "swap", "c2"], 2, "2 O . X"),
        ("go_9x9", {}, ["j1", "a1", "pass"], 9, "1 O . . . . . . . X"),
    ],
)
def test_stones_land_where_named_and_keep_their_mark(id, kwargs, moves, row, drawn):
    table = Table(id, **kwargs).play(*moves)
    assert table.row(row, seat=0) == table.row(row, seat=1) == drawn
    assert "You are X" in table.view(0) and "You are O" in table.view(1)


@large_game
def test_chess_is_drawn_from_the_viewers_side_and_named_from_whites():
    table = Table("chess")
    assert {"e2e4", "g1f3"} < table.moves().keys()
    assert table.row(-2, seat=0) == "1 R N B Q K B N R"
    assert table.row(-2, seat=1) == "8 r n b k q b n r"


@large_game
def test_blacks_moves_and_promotions_have_their_uci_names():
    table = Table("gardner_chess").play("a2a3", "b4a3", "c2c3", "a3a2", "e2e3")
    assert {"a2b1q", "a2b1r", "a2b1b", "a2b1n"} < table.moves().keys()
    assert table.play("a2b1n").row(-2) == "1 R n B Q K"


def test_backgammon_starts_alike_from_both_sides():
    table = Table("backgammon")
    assert table.row(1, seat=0) == "5X . . . 3O . 5O . . . . 2X"
    assert table.row(1, seat=1) == "5O . . . 3X . 5X . . . . 2O"


@pytest.mark.parametrize(
    ("actions", "names"),
    [
        ([6 * 13 + 4, 6 * 1 + 2], {"13/8", "bar/22"}),
        ([6 * 23 + 3, 6 * 23 + 4], {"3/off", "3/off(5)"}),
        ([0, 1], {"pass", "pass(2)"}),
    ],
)
def test_backgammon_moves_have_distinct_standard_names(actions, names):
    table = Table("backgammon").alter(legal_action_mask=np.isin(range(156), actions))
    assert table.moves().keys() == names


def test_2048_shows_tile_values():
    table = Table("2048").alter(_board=np.array([1, 0, 11, 0] * 4))
    assert table.row(0) == "2 . 2048 ."
    assert table.moves().keys() <= {"left", "up", "right", "down"}


@pytest.mark.parametrize(
    ("id", "moves"),
    [("kuhn_poker", ["check", "bet", "call"]), ("leduc_holdem", ["bet", "raise", "fold"])],
)
def test_poker_shows_only_the_viewers_own_card(id, moves):
    for played in range(len(moves) + 1):
        table = Table(id).play(*moves[:played])
        cards = np.array(table.state.game._cards)
        own = np.arange(len(cards)) == table.state.players[1]
        seen = table.view(1)
        assert table.alter(_cards=np.where(own, cards, (cards + 1) % 3)).view(1) == seen
        assert table.alter(_cards=(cards + 1) % 3).view(1) != seen


@pytest.mark.parametrize("id", ["kuhn_poker", "leduc_holdem"])
def test_only_a_showdown_tells_the_other_card(id):
    folded = Table(id).play("bet", "fold")
    assert folded.env.end_reason(folded.state, 0) == "Your opponent folded."
    shown = Table(id).play(*["check"] * (2 if id == "kuhn_poker" else 4))
    theirs = "JQK"[shown.state.game._cards[shown.state.players[1]]]
    assert shown.env.end_reason(shown.state, 0).endswith(f"your opponent has {theirs}.")


@large_game
@pytest.mark.parametrize(
    ("moves", "reason"),
    [
        ("f2f3 e7e5 g2g4 d8h4", "Checkmate."),
        ("g1f3 g8f6 f3g1 f6g8 " * 2 + "g1f3", "Threefold repetition."),
        (
            "e2e3 a7a5 d1h5 a8a6 h5a5 h7h5 h2h4 a6h6 a5c7 f7f6 c7d7 e8f7 d7b7 d8d3 b7b8 d3h7 "
            "b8c8 f7g6 c8e6",
            "Stalemate.",
        ),
    ],
)
def test_an_ending_in_chess_has_its_reason(moves, reason):
    table = Table("chess").play(*moves.split())
    assert table.time_step.terminated and table.env.end_reason(table.state, 0) == reason


def test_an_ending_in_go_names_the_komi():
    table = Table("go_9x9").play("a1", "pass", "pass")
    assert table.env.end_reason(table.state, 0) == "White (O) adds a komi of 7.5."


def test_leduc_turns_the_public_card_for_the_second_round():
    table = Table("leduc_holdem").play("check", "check")
    assert table.row(1) == f"Public card: {'JQK'[table.state.game._cards[2]]}"


def test_other_games_have_no_picture_and_numbered_moves():
    table = Table("minatar-breakout")
    assert table.view() is None
    assert list(table.moves()) == ["0", "1", "2"]
