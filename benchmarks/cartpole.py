"""PPO's speed on CartPole beside Rejax and Stable-Baselines3, in alternating runs.

Usage: python -m benchmarks.cartpole REJAX_PYTHON SB3_PYTHON [one] [eight]
"""

import sys

from benchmarks.common import SEEDS, match, peer, report, speed, train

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


def ours(name, seed, steps, *more):
    arguments = (*SETTINGS, *more, "--steps", steps, "--seed", seed)
    return train(f"{name}-{seed}", "gymnax:CartPole-v1", *arguments)


def one(seed):
    run = ours("cartpole", seed, STEPS)
    return {
        "Sparring": speed(run),
        "Rejax": peer(rejax_python, "rejax_cartpole.py", STEPS // 2, 1, seed),
        "Stable-Baselines3": peer(sb3_python, "sb3_cartpole.py", STEPS // 16, seed),
        "return": match(run, "--games", 200)["mean_return"],
    }


def eight(seed):
    return {
        "Sparring": speed(ours("cartpole-8", seed, 2 * STEPS, *POPULATION)),
        "Rejax": peer(rejax_python, "rejax_cartpole.py", STEPS // 2, 8, seed),
    }


if __name__ == "__main__":
    rejax_python, sb3_python, *names = sys.argv[1:]
    PARTS = {part.__name__: part for part in (one, eight)}
    for part in names or PARTS:
        rows = [PARTS[part](seed) for seed in SEEDS]
        medians = {
            name: report(f"{part}, {name}", [row[name] for row in rows], ",.0f") for name in rows[0]
        }
        for name in sorted(medians.keys() - {"Sparring", "return"}):
            print(f"{part}, times {name}: {medians['Sparring'] / medians[name]:.2f}")
