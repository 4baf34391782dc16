"""CartPole's speed from EnvPool, beside Gymnasium's own vector form. It needs `envpool`.

Usage: python -m benchmarks.vector_games [STEPS]
"""

import sys


def cartpole(num_envs):
    import envpool

    return envpool.make_gymnasium("CartPole-v1", num_envs=num_envs)


if __name__ == "__main__":
    from benchmarks.cartpole import SETTINGS
    from benchmarks.common import SEEDS, compare_speeds, speed, train

    steps = sys.argv[1] if sys.argv[1:] else 2**20
    games = {"Sparring": f"{__file__}:cartpole", "Gymnasium's vector form": "gymnasium:CartPole-v1"}
    rows = [
        {
            name: speed(train("vector", game, *SETTINGS, "--steps", steps, "--seed", seed))
            for name, game in games.items()
        }
        for seed in SEEDS
    ]
    compare_speeds("CartPole from EnvPool", rows)
