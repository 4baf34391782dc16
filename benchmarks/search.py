"""Search: simulations a CPU second beside Mctx, and `mcts:N` against OpenSpiel's bot.

Usage: python -m benchmarks.search [speed] [yardstick] [--run CONNECT_FOUR_RUN]

`speed` needs `pip install mctx`.
"""

import argparse
import functools
import time

import jax
import jax.numpy as jnp
import numpy as np
import pgx

import sparring
from benchmarks.common import report, train
from benchmarks.tree_search import score_in
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.players import SearchPlayer
from sparring.runs.agent_names import read_agent
from sparring.search.user_states import UserGames

SIZES = ((64, 200), (64, 1000), (1, 1000))  # games, and simulations in each
REPEATS = 3
OPENING_MOVES = 4  # so early that no search ends by a proof


def openings(game, count):
    keys = jax.random.split(jax.random.key(0), count)
    states, step = jax.jit(jax.vmap(game.init))(keys), jax.jit(jax.vmap(game.step))
    for actions in np.random.default_rng(0).integers(7, size=(OPENING_MOVES, count)):
        states = step(states, actions)
    return states


def mctx_search(game, policy, simulations):
    """Mctx's PUCT over the same network and simulator."""
    import mctx

    def evaluate(states):
        rows, legal = len(states.terminated), states.legal_action_mask
        _, moves, value = policy.evaluate(jnp.zeros((rows, 0)), {"obs": states.observation}, legal)
        return moves.log_probs[0], jnp.where(states.terminated, 0, value)

    def step(_, key, actions, before):
        after = jax.vmap(game.step)(before, actions)
        reward = after.rewards[jnp.arange(len(actions)), before.current_player]
        logits, value = evaluate(after)
        discount = jnp.where(after.terminated, 0.0, -1.0)
        return mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits, value=value
        ), after

    @jax.jit
    def search(states):
        logits, value = evaluate(states)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=states)
        transform = functools.partial(mctx.qtransform_by_min_max, min_value=-1, max_value=1)
        return mctx.muzero_policy(
            None,
            jax.random.key(0),
            root,
            step,
            simulations,
            ~states.legal_action_mask,
            qtransform=transform,
            dirichlet_fraction=0.0,
            temperature=0.0,
        ).action

    return search


class Yardstick:
    """`mcts:N`, with the `search` method of an agent."""

    def __init__(self, game_id):
        self._games = UserGames(make_env(EnvConfig(id=game_id)).spec)

    def search(self, states, simulations, seed=0):
        simulator, count = self._games.simulator(states, None)
        rng = np.random.default_rng(seed)
        return SearchPlayer(None, simulations).search(simulator, np.arange(count), rng).action


def speed(run):
    run = run or train("search", "connect_four", "--minutes", 0.5)
    game, saved = pgx.make("connect_four"), read_agent(run)
    policy = jax.device_put(saved.policy_spec.policies(saved.weights)["player"])
    agent, rollouts = sparring.load(run), Yardstick("connect_four")
    for games, simulations in SIZES:
        states = openings(game, games)
        searches = {
            "Sparring": functools.partial(agent.search, simulations=simulations),
            "Mctx": mctx_search(game, policy, simulations),
            "mcts:N": functools.partial(rollouts.search, simulations=simulations),
        }
        for name, search in searches.items():
            seconds = [cpu_seconds(search, states) for _ in range(1 + REPEATS)][1:]
            rates = [games * simulations / each for each in seconds]
            report(f"{games} x {simulations}, {name}, simulations a CPU second", rates, ",.0f")


def cpu_seconds(search, states):
    started = time.process_time()
    np.asarray(search(states))
    return time.process_time() - started


def yardstick(_):
    for game_id, simulations, games in (
        ("connect_four", 100, 400),
        ("connect_four", 1000, 100),
        ("openspiel:breakthrough", 100, 100),
    ):
        score = score_in(game_id, Yardstick(game_id), simulations, games, 0, simulations)
        print(f"{game_id}, mcts:{simulations}: {score:.3f} in {games} games", flush=True)


PARTS = {part.__name__: part for part in (speed, yardstick)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--run", help="a Connect Four run to use, instead of training one")
    given = parser.parse_args()
    for part in given.parts or PARTS:
        PARTS[part](given.run)
