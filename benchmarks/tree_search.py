"""An agent's score against OpenSpiel's MCTS, greedy or with search.

Usage: python -m benchmarks.tree_search AGENT SIMULATIONS... [--search N] [--games N] [--seed N]
"""

import argparse
import time

import jax
import numpy as np
import pgx
import pyspiel
import yaml

import sparring
from sparring.envs.catalog import canonical_id
from sparring.runs.agent_names import split_name

# OpenSpiel's forms of pgx's games, with the same actions. Both opening moves are random, so Hex's
# swap never arises. OpenSpiel scores the games: a repeated Go position is a draw, not a loss.
TWINS = {
    "connect_four": "connect_four",
    "hex": "hex(board_size=11)",
    "othello": "othello",
    "go_9x9": "go(board_size=9,komi=7.5,max_game_length=162)",
}
OPENING_MOVES = 2


class PgxGames:
    """Follows OpenSpiel's games in pgx, to show them to an agent that was trained there."""

    def __init__(self, name, count):
        self.game = pgx.make(name)
        self.states = jax.jit(jax.vmap(self.game.init))(jax.random.split(jax.random.key(0), count))
        self._step = jax.jit(jax.vmap(self.game.step))

    def step(self, actions):
        self.states = self._step(self.states, actions)

    def show(self, states, rows):
        own = jax.tree.map(lambda leaf: np.asarray(leaf)[rows], self.states)
        for row, legal in zip(rows, own.legal_action_mask, strict=True):
            assert np.flatnonzero(legal).tolist() == states[row].legal_actions(), "rules differ"
        return own, own.observation, own.legal_action_mask


class OpenSpielGames:
    def step(self, actions):
        pass

    def show(self, states, rows):
        own = [states[row] for row in rows]
        shape = own[0].get_game().observation_tensor_shape()
        obs = np.reshape([state.observation_tensor() for state in own], (-1, *shape))
        return own, obs, np.array([state.legal_actions_mask() for state in own], bool)


def game_of(run):
    config = yaml.safe_load(split_name(run)[0].config.read_text())
    return canonical_id(config["env"]["id"])


def score_against_mcts(run, simulations, games=200, seed=0, search=0):
    return score_in(game_of(run), sparring.load(run), simulations, games, seed, search)


def score_in(game_id, agent, simulations, games, seed, search):
    """UCT with c=2, one random rollout and the solver on; two random opening moves; both seats."""
    rng = np.random.default_rng(seed)
    library, _, name = game_id.rpartition(":")
    game = pyspiel.load_game(name if library == "openspiel" else TWINS[name])
    shown = OpenSpielGames() if library == "openspiel" else PgxGames(name, games)
    evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
    bot = pyspiel.MCTSBot(game, evaluator, 2.0, simulations, 1000, True, seed, False)
    states, seats = [game.new_initial_state() for _ in range(games)], np.arange(games) % 2

    def agents_actions(rows, seat):
        own, obs, legal = shown.show(states, rows)
        if search:
            return agent.search(own, search, seed=int(rng.integers(2**31)))
        return agent.act(obs, legal, greedy=True, seat=seat)[0]

    while playing := [row for row, state in enumerate(states) if not state.is_terminal()]:
        actions, first = np.zeros(games, np.int32), states[playing[0]]
        if first.move_number() < OPENING_MOVES:
            actions[playing] = [rng.choice(states[row].legal_actions()) for row in playing]
        else:
            seat = first.current_player()  # in all of them, as these games alternate
            if own := [row for row in playing if seats[row] == seat]:
                actions[own] = agents_actions(own, seat)
            others = [row for row in playing if seats[row] != seat]
            actions[others] = [bot.step(states[row]) for row in others]
        for row in playing:
            states[row].apply_action(actions[row])
        shown.step(actions)
    return np.mean([(state.returns()[row % 2] + 1) / 2 for row, state in enumerate(states)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("agent")
    parser.add_argument("simulations", type=int, nargs="+", help="the bot's, a move")
    parser.add_argument("--search", type=int, default=0, help="the agent's simulations a move")
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for count in given.simulations:
        started = time.process_time()
        score = score_against_mcts(given.agent, count, given.games, given.seed, given.search)
        seconds = time.process_time() - started
        print(f"MCTS-{count}: {score:.3f} in {given.games} games, {seconds:.0f} CPU s", flush=True)
