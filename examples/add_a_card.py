"""Train Bluff, add an ace to its deck, and carry the agent over to the new rules.

Usage: python examples/add_a_card.py [STEPS]
"""

import sys
from pathlib import Path

import sparring

GAME = f"{Path(__file__).with_name('bluff.py')}:Bluff"
STEPS = sys.argv[1] if sys.argv[1:] else "10k"

before = sparring.train(GAME, steps=STEPS)
after = sparring.train(GAME, steps=STEPS, init_from=before, overrides={"env.kwargs.ace": True})
print(f"To play with the ace: sparring play {after}")
