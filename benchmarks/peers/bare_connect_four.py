"""PettingZoo's Connect Four alone, unwrapped and under random moves. Prints its steps/s.

Usage: bare_connect_four.py STEPS
"""

import random
import sys
import time

import pettingzoo

steps = int(sys.argv[1])
game = pettingzoo.make("aec", "classic/connect_four-v3").unwrapped
game.reset(seed=0)
started = time.perf_counter()
for _ in range(steps):
    legal = game.observe(game.agent_selection)["action_mask"]
    game.step(random.choice(legal.nonzero()[0].tolist()))
    if game.terminations[game.agent_selection]:
        game.reset()
print(steps / (time.perf_counter() - started))
