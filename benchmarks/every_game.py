"""Every listed pgx and gymnax game trains for two rounds with its defaults, and loads.

Usage: python -m benchmarks.every_game [ENV ...]
"""

import sys

import sparring
from benchmarks.common import OUT
from sparring.envs.catalog import catalog

SHORT = {"rollout.envs": 16, "rollout.length": 16, "eval.games": 4, "eval.max_steps": 50}

for game in sys.argv[1:] or [each.name for each in catalog() if each.library in ("pgx", "gymnax")]:
    out = OUT / "every_game" / game.replace(":", "-")
    run = sparring.train(game, out=out, steps=512, overrides=SHORT, force=True, progress=False)
    run.agent()
    print(f"{game}: {run.summary['steps']} steps", flush=True)
