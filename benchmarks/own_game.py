"""The three-player example game, with the defaults, against its scripted bot. Par is 1/3.

Usage: python -m benchmarks.own_game [--minutes 4] [--games 3000] [SEED ...]
"""

import argparse
import json
from pathlib import Path

from benchmarks.common import SEEDS, report, sparring, summary, train

FILE = Path(__file__).parents[1] / "examples" / "orchard.py"
BOT = f"{FILE}:bot"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("seeds", nargs="*", type=int, default=SEEDS)
parser.add_argument("--minutes", default="4")
parser.add_argument("--games", default="3000")
arguments = parser.parse_args()

rows = []
for seed in arguments.seeds:
    run = train(f"orchard-{seed}", f"{FILE}:env", "--minutes", arguments.minutes, "--seed", seed)
    result = json.loads(sparring("eval", run, BOT, "--games", arguments.games, "--json"))
    agent, bot = (match["score"] for match in result["matches"])
    rows.append((summary(run)["steps"], agent, bot))
steps, agents, bots = zip(*rows, strict=True)
report("steps", steps, ",.0f")
report("the agent among two bots", agents)
report("the bot among two agents", bots)
