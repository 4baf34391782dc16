"""Watch a run through a callback, and stop it once it scores 0.85 against random play.

Usage: python examples/early_stop.py
"""

import numpy as np

import sparring

EMPTY_BOARD = np.zeros((1, 3, 3, 2), bool)


def watch(round):
    score = round.metrics.get("vs_random")  # only in rounds with an evaluation
    if score is None:
        return
    probs, _ = round.agent().probs(EMPTY_BOARD)
    print(f"{round.steps:,} steps: scores {score:.2f}, opens in the centre {probs[0, 4]:.0%}")
    if score >= 0.85:
        round.stop()


run = sparring.train("tic_tac_toe", steps="2M", callbacks=[watch], progress=False)
print(f"Ended after {run.summary['steps']:,} steps. To go on: sparring resume {run}")
