"""A rough estimate of a run's memory, made before anything is allocated."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from sparring.agents.weights import PolicySpec
from sparring.config.schema import RunConfig
from sparring.pool.grouped import copies_of_weights
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.vector_env import Game


class Need(NamedTuple):
    devices: float  # bytes on all of them together
    host: float


def _bytes(shapes: Any) -> int:
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))


def needs(
    config: RunConfig, env: Game, members: int, at_once: int, shards: int = 1
) -> dict[str, Need]:
    """Rough bytes, by the settings that decide them. `at_once` members compute at the same time."""
    network, rollout, league = config.network, config.rollout, config.league
    policies = PolicySpec(spec=env.spec, network=network).template
    vector_env = EnvRuntime(env).vector_env()
    game, step = jax.eval_shape(lambda: vector_env.reset(jnp.ones(1, bool), jax.random.key(0)))
    weights = _bytes(policies)
    trained = weights * (1 if network.shared else 2)
    units = sum(policy.actor.trunk.units for policy in policies.values())
    movers = max(map(env.spec.movers, env.spec.roles))
    choices = max(role.action.choices for role in env.spec.roles)
    rows = rollout.envs * (rollout.length + env.spec.seats)
    record = _bytes(step) * (2 if env.spec.truncates else 1) + (64 + 2 * choices) * movers
    states = max(policy.memory_size for policy in policies.values())
    states *= config.learner.memory_copies(network)
    record += 8 * states * movers  # before the move, and at a time limit
    units += 4 * states  # the gates
    learning = 16 * units * movers * max(config.learner.rows_per_step(rows), rollout.envs)
    # Afterwards the normaliser takes the whole rollout, in two float32 copies.
    amounts = max(
        sum(field.width for field in each.fields if field.name in each.moments)
        for each in (policy.normaliser for policy in policies.values())
    )
    learning = max(learning, 8 * amounts * movers * rows)
    opponents = members * league.slots
    tiles = at_once * copies_of_weights(rollout.envs * movers, league.slots) if opponents else 0
    replay = sum(
        config.learner.replay_bytes(role, policies[role.name].memory_size)
        for role in env.spec.roles
    )
    # The main agent's state waits on the host, and so does the one that exploiters restart from.
    trainees = 3 if config.exploiters.count else 1 + config.trains_partners
    games = _bytes((game, step)) * rollout.envs * members
    cached = min(league.cache, league.capacity) * bool(opponents)
    return {
        # On each device that shares a member; and fetched, or read from two checkpoints.
        "learner.capacity or population.size": Need(
            shards * replay * members, 3 * trainees * replay * members
        ),
        # Weights and two moments, on the device and twice more while a checkpoint is written.
        "network.hidden or population.size": Need(
            trained * (3 * members + 4 * at_once), 6 * trained * members
        ),
        "rollout.envs or rollout.length": Need(
            games + (3 * record * rows + learning) * at_once, 2 * games
        ),
        "league.opponents or league.cache": Need(
            weights * (opponents + tiles), weights * (2 * opponents + cached)
        ),
        "league.capacity or league.results_window": Need(
            0, 12 * members * min(league.capacity, 10_000) * league.results_window
        ),
    }
