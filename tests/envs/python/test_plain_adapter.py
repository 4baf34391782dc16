"""A plain class as a game, and copies of its positions."""

import numpy as np
import pytest

from sparring.core.spaces import ActionSpace
from sparring.envs.catalog import make_env, open_game
from sparring.envs.config import EnvConfig
from sparring.envs.python.live_games import live_game
from tests.envs import plain_games
from tests.envs.plain_games import Race

KEEPERS = [
    Race,
    plain_games.SharesItsGenerator,
    plain_games.CopiesItsGenerator,
    plain_games.DrawsWhileCopying,
    plain_games.DerivesAGenerator,
    plain_games.KeepsAMethod,
    plain_games.NestsItsGenerator,
]


def config(**kwargs):
    return EnvConfig(id="own.py:Game", kwargs=kwargs)


def rolls(game, count=12):
    """What a game of one seat shows after each roll."""
    return [game.step({0: 1}).views[0].obs.tolist() for _ in range(count)]


class Partners(Race):
    def result(self):
        won = super().result()
        return won and [max(won[seat % 2 :: 2]) for seat in range(4)]


class Refills(Race):
    def reset(self, rng):
        super().reset(rng)
        self.seen = {"b.c": np.zeros((3, 3, 2), bool), "a": {"squares": self.squares, "turn": 0}}

    def observe(self, seat):
        self.seen["b.c"][...] = self.turn
        return self.seen


def test_the_kind_teams_and_stakes_are_inferred_for_any_number_of_seats():
    alone, three = (make_env(config(seats=seats), Race).spec for seats in (1, 3))
    assert (alone.seats, alone.kind, alone.can_copy) == (1, "cooperative", True)
    assert (three.seats, three.kind, three.stakes_vary) == (3, "competitive", False)
    assert three.perfect_information and three.roles[0].action.names == ("walk", "roll")
    assert make_env(config(seats=4), Partners).spec.teams == ((0, 2), (1, 3))


def test_a_nested_observation_gives_named_fields_and_is_copied_before_the_next_move():
    game = open_game(config(), Refills)
    fields = [(each.name, each.shape, each.dtype) for each in game.spec.roles[0].observation]
    assert fields == [
        ("obs.a.squares", (2,), "float32"),
        ("obs.a.turn", (), "float32"),
        ("obs.b.c", (3, 3, 2), "bool"),
    ]
    (view,) = game.reset(0).views
    game.step({0: 0})
    assert not view.obs["b.c"].any() and not view.obs["a"]["squares"].any()


def test_a_factory_that_gives_one_instance_twice_does_not_reset_a_game_in_play():
    only = Race(seats=1)
    first = open_game(config(), lambda: only)
    first.reset(0)
    first.step({0: 0})
    open_game(config(), lambda: only).reset(0)
    assert first.observe(0).tolist() == [1]


@pytest.mark.parametrize("kind", KEEPERS)
def test_a_copy_neither_foresees_nor_moves_the_dice(kind):
    game, untouched = (open_game(config(seats=1, goal=99), kind) for _ in "ab")
    for each in (game, untouched):
        each.reset(0)
        each.step({0: 0})
    first, again, other = (rolls(game.copy(np.random.default_rng(seed))) for seed in (1, 1, 2))
    own = rolls(live_game(game.own_state(np.random.default_rng(1))))
    real = rolls(game)
    assert first == again == own and real == rolls(untouched)
    assert first != other and real not in (first, other)
    assert make_env(config(), kind).spec.can_copy


def test_a_copy_does_not_foresee_dice_that_the_game_got_after_an_earlier_copy():
    class Later(Race):
        cup = None

        def roll(self):
            self.cup = self.cup or self.rng.spawn(1)
            return int(self.cup[0].integers(3))

    game = open_game(config(seats=1, goal=99), Later)
    game.reset(0)
    game.copy(np.random.default_rng(1))
    game.step({0: 1})
    twin, own = game.copy(np.random.default_rng(1)), game.own_state(np.random.default_rng(1))
    assert rolls(game) not in (rolls(twin), rolls(live_game(own)))


def test_a_copy_of_a_gymnasium_game_has_its_position_and_other_chance():
    game, untouched = (open_game(EnvConfig(id="gymnasium:FrozenLake-v1")) for _ in "ab")

    def walk(game):
        return [game.step({0: 3}).views[0].obs for _ in range(12)]  # up, along the safe top row

    for each in (game, untouched):
        each.reset(0)
        walk(each)
    twin = game.copy(np.random.default_rng(1))
    assert game.can_copy() and twin.views()[0].obs == game.views()[0].obs
    assert walk(twin) != walk(game) == walk(untouched)


def test_a_live_openspiel_state_is_left_as_it_was():
    import pyspiel

    state = pyspiel.load_game("tic_tac_toe").new_initial_state()
    state.apply_action(4)
    twin = live_game(state).copy(np.random.default_rng(0))
    assert twin.step({1: 0}).views[0].legal.sum() == 7 and state.history() == [4]


@pytest.mark.parametrize(
    ("names", "fits"), [((), True), (("walk", "throw"), True), (("roll", "walk"), False)]
)
def test_an_agent_fits_renamed_actions_but_not_reordered_ones(names, fits):
    spec = make_env(config(), Race).spec
    role = spec.roles[0].model_copy(update={"action": ActionSpace(branches=(2,), names=names)})
    assert spec.has_spaces_of(spec.model_copy(update={"roles": (role,)})) == fits
