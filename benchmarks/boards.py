"""Three minutes of the defaults on five boards, scored against OpenSpiel's MCTS.

Usage: python -m benchmarks.boards [GAME ...] [--seeds N ...] [--only train|score] [--set KEY=VALUE]
"""

import argparse
import multiprocessing

from benchmarks.common import OUT, SEEDS, report, speed, train
from benchmarks.tree_search import score_against_mcts

# Each match has the bot's simulations, the agent's (0 is the network alone) and the games.
MATCHES = {
    "connect_four": ((100, 0, 200), (1000, 0, 200), (1000, 1000, 200)),
    "hex": ((100, 0, 60), (1000, 1000, 20)),
    "othello": ((100, 0, 200),),
    "go_9x9": ((100, 0, 60), (1000, 1000, 20)),
    "openspiel:breakthrough": ((100, 0, 100), (1000, 1000, 20)),
}


def measure(game, seeds, only, settings):
    names = ["-".join([game.rpartition(":")[2], *settings, str(seed)]) for seed in seeds]
    for name, seed in zip(names, seeds, strict=True) if only != "score" else ():
        train(name, game, *settings, "--minutes", 3, "--seed", seed)
    report(f"{game}, steps/s", [speed(OUT / name) for name in names], ",.0f")
    with multiprocessing.get_context("spawn").Pool() as workers:  # JAX does not survive a fork
        scores = {
            (bot, own): [
                workers.apply_async(score_against_mcts, (str(OUT / name), bot, games, seed, own))
                for name, seed in zip(names, seeds, strict=True)
            ]
            for bot, own, games in (MATCHES[game] if only != "train" else ())
        }
        for (bot, own), each in scores.items():
            report(f"{game}, searching {own}, against MCTS-{bot}", [score.get() for score in each])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("games", nargs="*", default=list(MATCHES))
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--only", choices=("train", "score"))
    parser.add_argument(
        "--set", action="append", default=[], help="a setting in place of a default"
    )
    given = parser.parse_args()
    for game in given.games:
        measure(game, given.seeds, given.only, given.set)
