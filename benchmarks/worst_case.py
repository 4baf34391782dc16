"""How much the best opponent gains against agents of the defaults and of a league.

Usage: python -m benchmarks.worst_case [blotto] [leduc] [response] [league] [partners]
"""

import json
import statistics
import sys

from benchmarks.common import SEEDS, report, sparring, train, train_seeds

# Steps for the agent, and for each response if the game is too large to solve.
LEAGUE_GAMES = {
    "openspiel:blotto": ("300k", None),
    "openspiel:leduc_poker": ("3M", None),
    "openspiel:goofspiel": ("2M", "500k"),
    "connect_four": ("4M", "1M"),
}
HALF_TRAINED = {"kuhn_poker": "20k", "leduc_poker": "300k", "blotto": "10k"}  # steps
COOPERATIVE, COOPERATIVE_STEPS = "openspiel:tiny_hanabi", 1_600_000


def exploitability(*arguments, response_steps=None):
    how = ("--response-steps", response_steps) if response_steps else ("--exploitability",)
    return json.loads(sparring("eval", *arguments, *how, "--json"))["exploitability"][0]["value"]


def defaults(game, steps):
    runs = train_seeds(f"worst-{game}", f"openspiel:{game}", "--steps", steps)
    report(f"{game}, the champion", [exploitability(run) for run in runs])
    report(f"{game}, the mixture", [exploitability(f"{run}@mixture") for run in runs])


def blotto():
    defaults("blotto", "300k")


def leduc():
    defaults("leduc_poker", "10M")


def response():
    """How much of the exact figure the default lower bound finds."""
    for game, steps in HALF_TRAINED.items():
        run = train(f"half-{game}", f"openspiel:{game}", "--steps", steps)
        agents = {"random": ("random", "--env", f"openspiel:{game}"), "half-trained": (run,)}
        for name, agent in agents.items():
            exact, bound = exploitability(*agent), exploitability(*agent, response_steps="1M")
            print(f"{game}, {name}: {bound:.3f} of {exact:.3f}, {bound / exact:.0%}", flush=True)


def league():
    """At equal steps, the exploiters' included."""
    for game, (steps, response_steps) in LEAGUE_GAMES.items():
        for name, settings in {"self-play": (), "league": ("preset=league",)}.items():
            runs = train_seeds(f"{game.split(':')[-1]}-{name}", game, *settings, "--steps", steps)
            found = [exploitability(run, response_steps=response_steps) for run in runs]
            report(f"{game}, {name}", found)


def partners():
    """The mean return with the champions of eight self-play runs from other seeds."""
    held_out = train(
        "strangers", COOPERATIVE, "--steps", COOPERATIVE_STEPS // 16, "--seeds", "1000-1007"
    )
    medians = []
    for name, settings in {"self-play": (), "fcp": ("preset=fcp",)}.items():
        runs = train_seeds(f"partners-{name}", COOPERATIVE, *settings, "--steps", COOPERATIVE_STEPS)
        table = json.loads(sparring("eval", *runs, held_out, "--json"))["cross_play"]["returns"]
        strangers = range(len(SEEDS), len(table))
        means = [
            statistics.mean(table[own][each] + table[each][own] for each in strangers) / 2
            for own in range(len(SEEDS))
        ]
        medians.append(report(f"{COOPERATIVE}, {name}, with held-out partners", means, ".2f"))
    print(f"fcp over self-play: {medians[1] / medians[0]:.2f}x")


PARTS = {part.__name__: part for part in (blotto, leduc, response, league, partners)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
