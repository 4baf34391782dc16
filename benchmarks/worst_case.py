"""How much the best opponent gains against agents of the defaults and of a league.

Every budget is in steps, and everything runs on one device, so the machine does not matter.

Usage: python -m benchmarks.worst_case [blotto] [kuhn] [leduc] [response] [league] [partners]
"""

import json
import os
import statistics
import sys

from benchmarks.common import SEEDS, report, sparring, train, train_seeds

# Steps for the agent, and for each response. The default of 1M is more than most need.
HALF_TRAINED = {
    "kuhn_poker": ("20k", "100k"),
    "leduc_poker": ("300k", "1M"),
    "blotto": ("10k", "60k"),
}
# The game, the agent's steps, and each response's if the game is too large to solve.
LEAGUE_GAMES = {
    "blotto": ("openspiel:blotto", "300k", None),
    "connect_four": ("connect_four", "1M", "300k"),
}
COOPERATIVE = "openspiel:repeated_game(stage_game=matrix_coordination(),num_repetitions=10)"
COOPERATIVE_STEPS = 400_000


def exploitability(*arguments, response_steps=None):
    """Of each agent."""
    how = ("--response-steps", response_steps) if response_steps else ("--exploitability",)
    found = json.loads(sparring("eval", *arguments, *how, "--games", 64, "--json"))
    return [each["value"] for each in found["exploitability"]]


def defaults(game, steps):
    runs = train_seeds(f"worst-{game}", f"openspiel:{game}", "--steps", steps)
    report(f"{game}, the defaults", exploitability(*runs))


def blotto():
    defaults("blotto", "300k")


def kuhn():
    defaults("kuhn_poker", "3M")


def leduc():
    defaults("leduc_poker", "10M")


def response():
    """How much of the exact figure the lower bound finds."""
    for name, (steps, response_steps) in HALF_TRAINED.items():
        game = f"openspiel:{name}"
        runs = train_seeds(f"half-{name}", game, "--steps", steps)
        *exact, of_random = exploitability(*runs, "random")
        report(f"{name}, half-trained, exact", exact)
        bounds = exploitability(*runs, response_steps=response_steps)
        report("  found", [a / b for a, b in zip(bounds, exact, strict=True)], ".0%")
        print(f"{name}, random, exact: {of_random:.3f}")
        bounds = [
            exploitability("random", "--env", game, "--seed", seed, response_steps=response_steps)
            for seed in SEEDS
        ]
        report("  found", [bound / of_random for (bound,) in bounds], ".0%")


def league():
    """At equal steps, the exploiters' included."""
    for name, (game, steps, response_steps) in LEAGUE_GAMES.items():
        for method, settings in {"self-play": (), "league": ("preset=league",)}.items():
            runs = train_seeds(f"{name}-{method}", game, *settings, "--steps", steps)
            report(f"{name}, {method}", exploitability(*runs, response_steps=response_steps))


def partners():
    """The mean return with the champions of eight self-play runs from other seeds."""
    steps = COOPERATIVE_STEPS // 8
    held_out = train("strangers", COOPERATIVE, "--steps", steps, "--seeds", "1000-1007")
    runs = {
        name: train_seeds(f"partners-{name}", COOPERATIVE, *settings, "--steps", COOPERATIVE_STEPS)
        for name, settings in {"self-play": (), "fcp": ("preset=fcp",)}.items()
    }
    agents = [*runs["self-play"], *runs["fcp"]]
    found = json.loads(sparring("eval", *agents, held_out, "--games", 64, "--json"))
    table, medians = found["cross_play"]["returns"], {}
    strangers = range(len(agents), len(table))
    report("held-out partners, with themselves", [table[at][at] for at in strangers], ".2f")
    for name, own in runs.items():
        rows = list(map(agents.index, own))
        means = [statistics.mean(table[a][b] + table[b][a] for b in strangers) / 2 for a in rows]
        medians[name] = report(f"{name}, with held-out partners", means, ".2f")
        report("  with itself", [table[at][at] for at in rows], ".2f")
    print(f"fcp over self-play: {medians['fcp'] / medians['self-play']:.2f}x")


PARTS = {part.__name__: part for part in (blotto, kuhn, leduc, response, league, partners)}

if __name__ == "__main__":
    os.environ["JAX_NUM_CPU_DEVICES"] = "1"
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
