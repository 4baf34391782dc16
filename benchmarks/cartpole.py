"""PPO's speed on CartPole beside Rejax and Stable-Baselines3, in alternating runs.

Usage: python -m benchmarks.cartpole REJAX_PYTHON SB3_PYTHON
"""

import subprocess
import sys
from pathlib import Path

from benchmarks.common import SEEDS, match, report, speed, train

STEPS = 2**21
SETTINGS = [
    "network.hidden=[64,64]",
    "network.activation=tanh",
    "network.shared=false",
    "rollout.envs=64",
    "rollout.length=128",
    "learner.epochs=4",
    "learner.minibatches=4",
]
POPULATION = ("population.size=8", "population.evolve=cso")


def peer(python, script, *arguments):
    command = [python, Path(__file__).parent / "peers" / script, *map(str, arguments)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])


def ours(name, seed, steps, *more):
    arguments = (*SETTINGS, *more, "--steps", steps, "--seed", seed)
    return train(f"{name}-{seed}", "gymnax:CartPole-v1", *arguments)


rejax_python, sb3_python = sys.argv[1:]
rows = []
for seed in SEEDS:
    alone = ours("cartpole", seed, STEPS)
    rows.append(
        {
            "Sparring": speed(alone),
            "Rejax": peer(rejax_python, "rejax_cartpole.py", STEPS // 2, 1, seed),
            "Stable-Baselines3": peer(sb3_python, "sb3_cartpole.py", STEPS // 16, seed),
            "Sparring, 8 under CSO": speed(ours("cartpole-8", seed, 2 * STEPS, *POPULATION)),
            "Rejax, 8 under vmap": peer(rejax_python, "rejax_cartpole.py", STEPS // 2, 8, seed),
            "return": match(alone, "--games", 200)["mean_return"],
        }
    )
medians = {name: report(name, [row[name] for row in rows], ",.0f") for name in rows[0]}
for first, second in [
    ("Sparring", "Rejax"),
    ("Sparring", "Stable-Baselines3"),
    ("Sparring, 8 under CSO", "Rejax, 8 under vmap"),
]:
    print(f"{first} / {second}: {medians[first] / medians[second]:.2f}")
