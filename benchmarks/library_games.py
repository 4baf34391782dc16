"""PettingZoo's classic and MPE games, and a sample of OpenSpiel's, train or are refused.

Each trains for three tiny rounds with its default network and learner, and its agent is loaded.
Prints a Markdown table, and exits with 1 if any game fails in another way.

Usage: python -m benchmarks.library_games [--shard 0/2] [--only TEXT ...]
"""

import argparse
import os
import sys

# Nearly all the time is compilation.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
os.environ.setdefault(
    "XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
)

import jax

import sparring
from benchmarks.common import OUT
from sparring.envs.python.pettingzoo_adapter import NAMES
from sparring.runs.agent_names import read_agent

OPENSPIEL = {
    "perfect information": "tic_tac_toe connect_four breakthrough dots_and_boxes",
    "chance": "backgammon pig",
    "hidden information": "kuhn_poker leduc_poker liars_dice phantom_ttt",
    "more seats": "hearts tiny_bridge_4p",
    "simultaneous": "matrix_rps matrix_pd goofspiel markov_soccer",
    "general sum": "sheriff first_sealed_auction",
    "sampled chance": "negotiation",
    "cooperative": "tiny_hanabi coop_box_pushing",
    "one seat": "2048 cliff_walking morpion_solitaire",
    "mean field": "mfg_crowd_modelling",
}
GAMES = [
    *(f"pettingzoo:{name}" for name in NAMES),
    *(f"openspiel:{name}" for names in OPENSPIEL.values() for name in names.split()),
]
ROUNDS = 3
SHORT = {
    "rollout.envs": 2,
    "rollout.length": 16,
    "rollout.updates": 1,
    "eval.games": 2,
    "eval.max_steps": 30,
    "env.workers": 0,
    "placement.devices": 1,
}


def cells(game):
    steps = ROUNDS * SHORT["rollout.envs"] * SHORT["rollout.length"]
    out = OUT / "library_games" / game.replace(":", "-")
    try:
        run = sparring.train(
            game, out=out, steps=steps, overrides=SHORT, force=True, progress=False
        )
    except sparring.UsageError as error:
        return ["", "", "", "", f"refused: {str(error).removeprefix(game).strip()}"]
    run.agent()
    spec = read_agent(run).policy_spec.spec
    moves = "at once" if spec.simultaneous else "in turn" if spec.seats > 1 else ""
    return [spec.seats, moves, spec.kind, len(spec.roles), f"{run.summary['rounds']} rounds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shard", default="0/1", help="I/N: every Nth game, from number I")
    parser.add_argument("--only", nargs="+", default=[""], help="games whose names hold a TEXT")
    arguments = parser.parse_args()
    first, stride = map(int, arguments.shard.split("/"))
    games = [game for game in GAMES if any(text in game for text in arguments.only)]

    print("| game | seats | moves | kind | roles | result |\n|---|---|---|---|---|---|", flush=True)
    failed = False
    for game in games[first::stride]:
        try:
            row = cells(game)
        except Exception as error:
            failed, row = True, ["", "", "", "", f"FAILED: {error!r:.300}"]
        print(f"| `{game}` | {' | '.join(map(str, row))} |", flush=True)
        jax.clear_caches()
    sys.exit(failed)


if __name__ == "__main__":
    main()
