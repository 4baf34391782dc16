"""One of OpenSpiel's own bots, as an opponent for Sparring's agents.

sparring eval examples/openspiel_bot.py:Mcts random --env openspiel:tic_tac_toe --games 20
"""

import pyspiel


class Mcts:
    """Sparring makes one for each seat of each game. `game` is a copy of the `pyspiel.State`."""

    def __init__(self, game, rng):
        seed = int(rng.integers(2**31))
        rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
        self.bot = pyspiel.MCTSBot(game.get_game(), rollouts, 2.0, 200, 100, True, seed, False)

    def __call__(self, game):
        return self.bot.step(game)
