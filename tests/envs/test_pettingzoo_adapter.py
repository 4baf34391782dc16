import numpy as np
import pytest

from sparring.core.errors import GameError, UsageError
from sparring.envs.python.pettingzoo_adapter import NAMES
from tests.envs.python_games import (
    OneShot,
    Relay,
    Turns,
    at_random,
    inferred_spec,
    opened,
    pettingzoo,
    played,
    returns,
    seats,
)

pytest.importorskip("mpe2")


def test_the_listed_games_are_the_classic_and_mpe_families():
    assert set(NAMES) == {n for n in pettingzoo.aec_registry if n.startswith(("classic", "mpe"))}


@pytest.mark.parametrize(
    "name", ["classic/connect_four-v3", "classic/tictactoe-v3", "classic/texas_holdem-v4"]
)
def test_a_game_in_turns_goes_as_it_does_in_pettingzoos_own_loop(name):
    game, theirs = opened(f"pettingzoo:{name}"), pettingzoo.make("aec", name)
    results = played(game, lambda view: np.flatnonzero(view.legal)[-1], seed=4)
    theirs.reset(seed=4)
    totals, ours = dict.fromkeys(theirs.possible_agents, 0), iter(results)
    for agent in theirs.agent_iter():
        obs, reward, terminated, *_ = theirs.last()
        totals[agent] += reward
        if not terminated:
            (view,) = next(ours).views
            assert theirs.possible_agents[view.seat] == agent
            np.testing.assert_array_equal(view.obs, obs["observation"])
        theirs.step(None if terminated else np.flatnonzero(obs["action_mask"])[-1])
    assert next(ours).terminated
    assert returns(results) == list(totals.values()) != [0, 0]


def test_the_winning_move_pays_both_seats_and_closing_turns_are_not_steps():
    results = played(opened("pettingzoo:classic/connect_four_v3"), lambda view: view.seat)
    assert (len(results), results[-1].reward) == (1 + 7, [1, -1])


def test_rewards_during_anothers_repeated_turns_are_counted_once():
    script = [
        {"mover": "b", "pay": {"a": 1}},
        {"mover": "b", "pay": {"a": 1}},
        {"mover": "a", "pay": {"a": 1, "b": -1}, "out": "ab"},
    ]
    results = at_random(opened(lambda: Turns("ab", script)))
    assert list(map(seats, results)) == [[1], [1], [0], []]
    assert returns(results) == [3, -1]
    assert results[0].views[0].legal.tolist() == [1, 0]  # from `info`


def test_seats_leave_and_join_a_game_in_turns():
    script = [
        {"mover": "a", "pay": {"a": -1}, "out": "a"},
        {"mover": "b", "join": "c"},
        {"mover": "c", "pay": {"b": 2, "c": 3}, "out": "bc"},
    ]
    results = at_random(opened(lambda: Turns("abc", script, at_first="ab")))
    assert list(map(seats, results)) == [[0], [1], [2], []]
    assert [result.alive for result in results] == [[1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 1, 1]]
    assert returns(results) == [-1, 2, 3]


def test_a_seat_that_the_game_drops_without_a_closing_turn_is_still_paid():
    class Abrupt(Turns):
        def _deads_step_first(self):
            self.agents = [agent for agent in self.agents if not self.terminations[agent]]

    script = [
        {"mover": "a", "pay": {"c": -1}, "out": "c"},
        {"mover": "b", "pay": {"a": 2, "b": np.array([3])}, "out": "ab"},
    ]
    results = at_random(opened(lambda: Abrupt("abc", script)))
    assert [result.reward for result in results[1:]] == [[0, 0, -1], [2, 3, 0]]


def test_a_time_limit_gives_the_final_observation_to_the_seat_that_was_due():
    script = [{"mover": "a", "cut": "ab"}, {"mover": "b"}]
    last = at_random(opened(lambda: Turns("ab", script)))[-1]
    assert (last.terminated, last.truncated, seats(last)) == (False, True, [1])
    assert last.views[0].obs.tolist() == [1]


def test_a_game_that_ignores_closing_turns_is_told_how_to_take_them():
    class Deaf(Turns):
        def _was_dead_step(self, action):
            pass

    with pytest.raises(GameError, match="_was_dead_step"):
        at_random(opened(lambda: Deaf("ab", [{"mover": "a", "out": "ab"}])))


def test_seats_leave_and_join_a_parallel_game():
    results = at_random(opened(Relay))
    assert list(map(seats, results)) == [[0, 1], [1], [1, 2], [1, 2]]
    assert [result.alive for result in results] == [[1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 1, 1]]
    assert results[-1].truncated and returns(results) == [1, 6, 3]


def test_mpe_moves_at_once_and_goes_as_its_parallel_form_does():
    name = "mpe/simple_spread-v4"
    results = played(opened(f"pettingzoo:{name}", max_cycles=3), lambda view: view.seat + 1)
    theirs = pettingzoo.make("parallel", name, max_cycles=3)
    theirs.reset(seed=0)
    for result in results[1:]:
        obs, rewards, *_ = theirs.step(dict(zip(theirs.agents, (1, 2, 3), strict=True)))
        np.testing.assert_array_equal([view.obs for view in result.views], list(obs.values()))
        assert result.reward == list(rewards.values())
    assert results[-1].truncated and not theirs.agents


def test_seats_with_unequal_spaces_are_roles():
    spec = inferred_spec("pettingzoo:mpe/simple_adversary-v3", max_cycles=5)
    assert [(role.name, role.seats) for role in spec.roles] == [
        ("adversary", (0,)),
        ("agent", (1, 2)),
    ]
    assert spec.teams == ((0,), (1, 2)) and spec.simultaneous


@pytest.mark.parametrize(
    ("agents", "pay", "kind", "teams", "roles"),
    [
        ("p0 p1", lambda a: (a[0] - a[1], a[1] - a[0]), "competitive", None, ["player"]),
        ("p0 p1", lambda a: (sum(a), sum(a)), "cooperative", None, ["player"]),
        ("p0 p1", lambda a: (2 * a[1] - a[0], 2 * a[0] - a[1]), "mixed", None, ["player"]),
        (
            "p0 p1 p2 p3",
            lambda a: np.multiply([1, -1, 1, -1], a[0] - a[1]),
            "competitive",
            ((0, 2), (1, 3)),
            ["player"],
        ),
        ("cat mouse", lambda a: (sum(a), -sum(a)), "competitive", None, ["cat", "mouse"]),
        # Each has a reward of its own, yet no move helps one and harms the other.
        ("p0 p1", lambda a: (3 * a[0] + a[1], a[0] + 3 * a[1]), "cooperative", None, ["player"]),
        # Both want to meet, but not at the same place.
        (
            "p0 p1",
            lambda a: (1 + a[0], 3 - a[0]) if a[0] == a[1] else (0, 0),
            "mixed",
            None,
            ["player"],
        ),
    ],
)
def test_kind_teams_and_roles_follow_from_the_rewards(agents, pay, kind, teams, roles):
    spec = inferred_spec(lambda: OneShot(agents, pay))
    assert (spec.kind, spec.teams) == (kind, teams)
    assert [role.name for role in spec.roles] == roles


def test_arguments_are_checked():
    with pytest.raises(UsageError, match="Did you mean max_cycles"):
        opened("pettingzoo:mpe/simple_spread-v4", max_cycle=3)
    with pytest.raises(UsageError, match="Did you mean board_size"):
        opened("pettingzoo:classic/go-v6", boardsize=9)
