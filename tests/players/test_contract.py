"""New kinds of player need no change to matches or live games."""

import jax
import jax.numpy as jnp

from sparring.evaluation.arena import Arena, Match
from sparring.nets.distributions import Action
from sparring.play.live_game import LiveGame
from sparring.players import RANDOM, BotPlayer, Player
from sparring.players.seating import AT_RANDOM, as_arrays, canonical_order
from sparring.rollout.runtime import EnvRuntime
from tests.circular import PAPER, ROCK, RockPaperScissors, always
from tests.probes import RepeatedTurns


def picking(choices):
    return Action(choices[:, None], jnp.zeros((len(choices), 0)))


class Counter(Player):
    """Plays `first`, and then the next action each time. Its memory is a tree, not a vector."""

    first: int

    def start(self, rows):
        return {"next": jnp.full(rows, self.first), "seen": (jnp.zeros((rows, 2, 2), bool),)}

    def choose(self, memory, view, key):
        return memory | {"next": memory["next"] + 1}, picking(memory["next"] % 3), None


def arena_of(runtime):
    return Arena(runtime, jax.devices()[:1], num_envs=3)


def actions_against_a_person(player):
    """Seats move in the order 0, 0, 1, 2, 2, 1. The person has seat 1, and always plays 2."""
    game = LiveGame(EnvRuntime(RepeatedTurns()), player, 1, seed=0, max_steps=10)
    while not game.is_over:
        game.step(2)
    assert not any(move.options for move in game.history())
    return [move.action for move in game.history()]


def test_a_new_kind_of_player_plays_a_match_with_a_memory_for_each_seat():
    arena = arena_of(EnvRuntime(RepeatedTurns()))
    results = arena.play([Match(Counter(first), Counter(2), 3, (0,)) for first in (0, 1)])
    # Counter(2) is paid once in seat 1. Counter(0) is paid twice in seats 0 and 2, and
    # Counter(1) once in seat 1.
    assert [each.returns.tolist() for each in results] == [[1.5, 0, 1.5], [-0.5, 1, -0.5]]


def test_a_new_kind_of_player_plays_a_live_game():
    assert actions_against_a_person(Counter(1)) == [1, 2, 2, 1, 2, 2]


def test_weights_temperatures_and_random_play_share_one_compiled_program():
    arena = arena_of(EnvRuntime(RockPaperScissors()))
    rock, paper = always(ROCK), always(PAPER).at_temperature(0)
    pairs = [(paper, rock), (rock, paper), (rock, RANDOM), (RANDOM, paper)]
    outcomes = arena.play([Match(*pair, 3, (0,)) for pair in pairs])
    assert [each.score for each in outcomes[:2]] == [1, 0]
    assert arena._play._cache_size() == 1


def test_bots_share_one_program_whichever_side_they_take():
    network, bots = always(ROCK), ["a:bot", "b:bot"]

    def program(*players):
        ordered, indices = canonical_order(players)
        return jax.tree.structure([as_arrays(each, bots) for each in ordered]), indices

    first, second = map(BotPlayer, bots)
    assert program(network, first)[0] == program(second, network)[0]
    assert program(network, first)[1] == program(second, network)[1][::-1]
    assert program(RANDOM, first) == (program(first, second)[0], [AT_RANDOM, 0])
