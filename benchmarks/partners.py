"""Self-play against the two partner recipes, by their return with partners they have never met.

Every method gets the same steps in all, its partners' training included. The held-out partners are
12 self-play agents from other seeds, each at three stages of its training.

Usage: python -m benchmarks.partners
"""

import statistics
from pathlib import Path

import jax

from benchmarks.common import SEEDS, report, train
from benchmarks.meeting import Meeting
from sparring.evaluation.arena import Arena
from sparring.evaluation.final import play_with, return_so_far
from sparring.players import RANDOM, NetworkPlayer
from sparring.rollout.runtime import EnvRuntime
from sparring.runs.agent_names import published_roster, read_agent
from sparring.runs.folder import RunFolder

GAME = f"{Path(__file__).with_name('meeting.py')}:Meeting"
SETTINGS = (
    "network.hidden=[32]",
    "network.activation=tanh",
    "network.shared=false",
    "rollout.envs=64",
    "rollout.length=16",
    "learner.optimiser=adam",
    "learner.entropy_weight=0.01",
    "learner.lr=3e-3",
    "learner.gae_lambda=0.5",
    "learner.epochs=2",
    "learner.minibatches=2",
    "placement.devices=1",
)
METHODS = {"self-play": (), "fcp": ("preset=fcp",), "open-ended": ("preset=open-ended",)}
GAMES = 128  # with each partner, half of them in each seat


def runs(name, seeds, *settings):
    root = train(
        f"partners-{name}", GAME, *SETTINGS, *settings, "--seeds", f"{seeds[0]}-{seeds[-1]}"
    )
    return [root / f"seed-{seed}" for seed in seeds]


def player(name):
    return NetworkPlayer.of(*read_agent(name)[:2])


def strangers():
    """By stage. They come from runs that spend nearly all their steps on partners."""
    settings = ("preset=fcp", "partners.count=4", "partners.share=0.95", "--steps", "210k")
    by_stage = {}
    for run in runs("held-out", range(1000, 1003), *settings):
        roster = published_roster(RunFolder(run))
        for snapshot in roster.ids:
            if stage := roster.meta(snapshot).get("stage"):
                by_stage.setdefault(stage, []).append(player(f"{run}@{snapshot}"))
    return by_stage


def main():
    held_out = strangers()
    agents = {
        name: list(map(player, runs(name, SEEDS, *settings, "--steps", "800k")))
        for name, settings in METHODS.items()
    }
    arena = Arena(EnvRuntime(Meeting()), jax.devices()[:1])

    def returns(players, partners=()):
        matches = play_with(arena, players, partners, GAMES, (0,))
        return [return_so_far(each).value for each in matches]

    for stage, partners in held_out.items():
        alone = statistics.mean(returns(partners))
        print(f"held-out partners at {stage:.0%} of their training, with themselves: {alone:.2f}")
    overall = {}
    for name, players in {"random": [RANDOM], **agents}.items():
        by_stage = {stage: returns(players, partners) for stage, partners in held_out.items()}
        means = list(map(statistics.mean, zip(*by_stage.values(), strict=True)))
        overall[name] = report(f"{name}, with held-out partners", means, ".2f")
        for stage, values in by_stage.items():
            report(f"  those at {stage:.0%}", values, ".2f")
        if name in agents:
            report("  with itself", returns(players), ".2f")
    for name in ("fcp", "open-ended"):
        print(f"{name} over self-play: {overall[name] / overall['self-play']:.2f}x")


if __name__ == "__main__":
    main()
