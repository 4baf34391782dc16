"""CartPole's speed from EnvPool, beside Gymnasium's own vector form. It needs `envpool`.

Usage: python -m benchmarks.vector_games [STEPS]
"""

import sys


def cartpole(num_envs):
    import envpool

    return envpool.make_gymnasium("CartPole-v1", num_envs=num_envs)


if __name__ == "__main__":
    from benchmarks.cartpole import SETTINGS
    from benchmarks.common import SEEDS, report, speed, train

    steps = sys.argv[1] if sys.argv[1:] else 2**20
    games = {"EnvPool": f"{__file__}:cartpole", "Gymnasium": "gymnasium:CartPole-v1"}
    speeds = {name: [] for name in games}
    for seed in SEEDS:
        for name, game in games.items():
            run = train("vector", game, *SETTINGS, "--steps", steps, "--seed", seed)
            speeds[name].append(speed(run))
    pool, own = (report(f"{name}'s CartPole, steps/s", speeds[name], ",.0f") for name in games)
    print(f"EnvPool, times Gymnasium: {pool / own:.2f}")
