"""`Agent.search`."""

import jax
import numpy as np
import pgx
import pyspiel
import pytest

from sparring.core.errors import UsageError
from sparring.envs.pgx_adapter import PgxEnv
from sparring.players.agent import Agent
from tests.agents.made_up import random_weights
from tests.search.games import Tree, made_up_agent, spec_of

# X wins at once; X must block; O must block; and the game is over.
MOVES = [(0, 3, 1, 4), (0, 4, 8, 3), (0, 4, 1), (0, 3, 1, 4, 2)]
BEST = [2, 5, 2, 0]


def openspiel_state(moves=(), name="tic_tac_toe"):
    state = pyspiel.load_game(name).new_initial_state()
    for move in moves:
        state.apply_action(move)
    return state


@pytest.fixture(scope="module")
def agent():
    return Agent(*made_up_agent(spec_of(openspiel_state()), 0.0))


def test_an_untrained_agent_wins_and_blocks_in_pgx():
    game, states = pgx.make("tic_tac_toe"), []
    step = jax.jit(game.step)
    for seed, moves in enumerate(MOVES):
        state = jax.jit(game.init)(jax.random.key(seed))
        for move in moves:
            state = step(state, move)
        states.append(state)
    agent = Agent(*made_up_agent(PgxEnv(game).spec, 0.0))
    assert agent.search(jax.tree.map(lambda *rows: np.stack(rows), *states), 400).tolist() == BEST
    with pytest.raises(UsageError, match="needs one batch axis"):
        agent.search(states[0])


def test_it_does_so_in_openspiel_and_leaves_the_states_alone(agent):
    states = list(map(openspiel_state, MOVES))
    assert agent.search(states, 400).tolist() == BEST
    assert [tuple(state.history()) for state in states] == MOVES
    assert agent.search([]).shape == (0,)


@pytest.mark.parametrize("count", [0, -1, 10**12, 2.5, "200", True, None])
def test_an_absurd_number_of_simulations_is_refused(agent, count):
    with pytest.raises(UsageError, match="simulations from 1 to 1,000,000"):
        agent.search([openspiel_state()], count)


@pytest.mark.parametrize(
    ("states", "reason"),
    [
        (openspiel_state(), r"For one game, pass \[state\]"),
        (np.zeros((2, 3, 3, 3)), "must be a batched pgx State"),
        ([1, 2], "must be a batched pgx State"),
        ([openspiel_state(name="connect_four")], "trained on another game"),
        ([openspiel_state(), Tree((0, [1, -1]))], "of one game"),
    ],
)
def test_what_is_not_a_state_of_its_game_is_refused(agent, states, reason):
    with pytest.raises(UsageError, match=reason):
        agent.search(states)


@pytest.mark.parametrize(
    ("facts", "network", "reason"),
    [
        ({"perfect_information": False}, {}, "would cheat"),
        ({"simultaneous": True}, {}, "seats move at once"),
        ({}, {"memory": "gru"}, "has a memory"),
    ],
)
def test_search_is_refused_where_it_cannot_be_right(facts, network, reason):
    state = openspiel_state()
    with pytest.raises(UsageError, match=reason):
        Agent(*made_up_agent(spec_of(state, **facts), **network)).search([state])


def test_an_agent_without_a_value_is_told_how_to_get_one():
    policy_spec, _ = made_up_agent(spec_of(openspiel_state()))
    with pytest.raises(UsageError, match="--init-from"):
        Agent(policy_spec, random_weights(policy_spec)).search([openspiel_state()])
