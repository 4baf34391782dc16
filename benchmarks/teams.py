"""Cooperative defaults, POCA and curiosity.

Usage: python -m benchmarks.teams [overcooked] [sacrifice] [sacrifice_paid] [spread] [curiosity]
"""

import sys

import jax
import numpy as np

import sparring
from benchmarks.common import SEEDS, match, report, train, train_seeds
from benchmarks.games import Dragon
from sparring.nets.distributions import Action

GAMES = 1000


def returns(runs, games=GAMES):
    return [match(run, "--games", games)["mean_return"] for run in runs]


def overcooked():
    settings = ("jaxmarl:overcooked_v2", "env.kwargs.layout=cramped_room", "--minutes", 8)
    runs = [train(f"overcooked-{seed}", *settings, "--seed", seed) for seed in SEEDS]
    report("Overcooked with itself, unshaped", [with_itself(run, 100) for run in runs], ".1f")


def with_itself(run, games=GAMES):
    return match(run, run, "--games", games)["mean_return"]


def dragons_slain(run):
    """The share of games in which the sword, and nobody else, gave its life."""
    game, agent = Dragon(), sparring.load(run)
    keys = jax.random.split(jax.random.key(0), GAMES)
    state, step = jax.vmap(game.reset)(keys)
    for clock in range(game.STEPS):
        choices, _ = agent.act(step.movers[0].obs["obs"].reshape(3 * GAMES, -1), seed=clock)
        action = Action(choices.reshape(GAMES, 3, 1), np.zeros((GAMES, 3, 0)))
        state, step = jax.vmap(game.step)(state, (action,), keys)
    return float(jax.vmap(game.succeeded)(state).mean())


def sacrifice(paid=False):
    who = "the dead are paid too" if paid else "only the living are paid"
    for kind in ("poca", "ppo"):
        settings = (f"learner.kind={kind}", f"env.kwargs.pays_the_dead={paid}", "--steps", 200_000)
        runs = train_seeds(f"dragon-{kind}-{paid}", "benchmarks.games:Dragon", *settings)
        report(f"sacrifice, {who}, {kind}", list(map(dragons_slain, runs)))


def sacrifice_paid():
    sacrifice(paid=True)


def spread():
    game = "jaxmarl:MPE_simple_spread_v3"
    short_episodes = ("learner.discount=0.95", "learner.gae_lambda=0.8", "learner.lr=0.008")
    for kind in ("poca", "ppo"):
        settings = (f"learner.kind={kind}", *short_episodes, "--steps", 1_000_000)
        runs = train_seeds(f"spread-{kind}", game, *settings)
        report(f"simple spread, {kind}", list(map(with_itself, runs)), ".2f")
    at_random = match("random", "--env", game, "--games", GAMES)["mean_return"]
    print(f"simple spread, random: {at_random:.2f}")


def curiosity():
    for name, signals in {"plain": (), "curious": ("learner.signals.curiosity.weight=1",)}.items():
        runs = train_seeds(f"lock-{name}", "benchmarks.games:Lock", *signals, "--steps", 500_000)
        report(f"locks opened, {name}", returns(runs))


PARTS = {part.__name__: part for part in (overcooked, sacrifice, sacrifice_paid, spread, curiosity)}
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
