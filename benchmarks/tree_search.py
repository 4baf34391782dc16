"""A Connect Four agent's greedy score against OpenSpiel's MCTS.

Usage: python -m benchmarks.tree_search AGENT SIMULATIONS...
"""

import sys

import numpy as np
import pyspiel

import sparring

GAME = pyspiel.load_game("connect_four")


def observe(state):
    """The board as pgx shows it to the player to move: top row first, own pieces first."""
    board = np.zeros((6, 7, 2), bool)
    heights = [0] * 7
    for turn, column in enumerate(state.history()):
        board[5 - heights[column], column, (turn - state.current_player()) % 2] = True
        heights[column] += 1
    return board


def score_against_mcts(agent, simulations, games=200, seed=0):
    """UCT with c=2, one random rollout and the solver on; two random opening moves; both seats."""
    rng = np.random.default_rng(seed)
    evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
    bot = pyspiel.MCTSBot(GAME, evaluator, 2.0, simulations, 1000, True, seed, False)
    total = 0.0
    for game in range(games):
        state, seat = GAME.new_initial_state(), game % 2
        while not state.is_terminal():
            if len(state.history()) < 2:
                action = rng.choice(state.legal_actions())
            elif state.current_player() == seat:
                legal = np.array([state.legal_actions_mask()], bool)
                action = agent.act(observe(state)[None], legal, greedy=True)[0][0]
            else:
                action = bot.step(state)
            state.apply_action(int(action))
        total += (state.returns()[seat] + 1) / 2
    return total / games


if __name__ == "__main__":
    for count in sys.argv[2:]:
        print(count, score_against_mcts(sparring.load(sys.argv[1]), int(count)), flush=True)
