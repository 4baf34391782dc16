"""DQN, SAC, MBPO and SVG with their defaults: greedy returns, and SAC's speed.

Usage: python -m benchmarks.off_policy [dqn] [sac] [mbpo] [svg] [league] [speed]
"""

import sys

import gymnasium
import numpy as np

import sparring
from benchmarks import common
from benchmarks.common import compare_speeds, peer, report, train
from benchmarks.tic_tac_toe import GRID, LINES, lost_lines

SEEDS = range(5)
PENDULUM = "gymnasium:Pendulum-v1"


def five_runs(name, env, kind, steps, *more):
    arguments = (f"learner.kind={kind}", *more, "--steps", steps, "--seeds", f"0-{SEEDS[-1]}")
    folder = train(name, env, *arguments)
    return [folder / f"seed-{seed}" for seed in SEEDS]


def greedy_return(run, env, games=100):
    """In Gymnasium itself, over each copy's first episode."""
    agent, copies = sparring.load(run), gymnasium.make_vec(env.split(":")[1], games, "sync")
    obs, _ = copies.reset(seed=0)
    playing, earned = np.ones(games, bool), np.zeros(games)
    while playing.any():
        obs, reward, terminated, truncated, _ = copies.step(agent.act(obs, greedy=True)[0])
        earned += playing * reward
        playing &= ~(terminated | truncated)
    return earned.mean()


def returns(env, kind, steps):
    runs = five_runs(f"{kind}-{steps}", env, kind, steps)
    means = [greedy_return(run, env) for run in runs]
    report(f"{kind}, {env}, {steps:,} steps", means, ".0f")


def dqn():
    returns("gymnasium:CartPole-v1", "dqn", 150_000)


def sac():
    returns(PENDULUM, "sac", 20_000)


def mbpo():
    returns(PENDULUM, "mbpo", 4000)
    returns(PENDULUM, "sac", 4000)


def svg():
    returns(PENDULUM, "svg", 100_000)


def losses_to_random_play(agent, games=1000):
    """At tic-tac-toe, greedy, and moving first in half of the games."""
    random, lost = np.random.default_rng(0), 0
    for game in range(games):
        mover, other, agent_moves = set(), set(), game % 2 == 0
        while len(mover | other) < 9 and not any(line <= other for line in LINES):
            board = np.stack([np.isin(GRID, list(cells)) for cells in (mover, other)], axis=-1)
            legal = ~board.any(-1).ravel()
            if agent_moves:
                move = agent.act(board[None], legal[None], greedy=True)[0].item()
            else:
                move = random.choice(np.flatnonzero(legal)).item()
            mover, other, agent_moves = other, mover | {move}, not agent_moves
        lost += agent_moves and any(line <= other for line in LINES)
    return lost


def league():
    runs = five_runs("dqn-league", "tic_tac_toe", "dqn", 1_000_000, "league.sampler=pfsp")
    agents = list(map(sparring.load, runs))
    report("dqn with a league, losses in 1,000", list(map(losses_to_random_play, agents)), "d")
    report("dqn with a league, lost lines of the whole tree", list(map(lost_lines, agents)), "d")


def speed():
    """One seed at a time, in turn with the peer. Only Sparring's time includes evaluation.

    The peer takes a quarter of the steps, so more of its time is the warm-up, which is fast.
    """
    rows = []
    for seed in common.SEEDS:
        run = train(
            f"sac-speed-{seed}", PENDULUM, "learner.kind=sac", "--steps", 20_000, "--seed", seed
        )
        theirs = peer(sys.executable, "sb3_sac.py", run / "config.yaml", 5000)
        rows.append({"Sparring": common.speed(run), "Stable-Baselines3": theirs})
    compare_speeds("SAC", rows)


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (dqn, sac, mbpo, svg, league, speed)}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
