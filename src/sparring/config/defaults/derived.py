"""Defaults that follow from the other settings."""

import math
from typing import Any

import jax

from sparring.agents.weights import PolicySpec
from sparring.config.defaults.sizes import Limits
from sparring.config.exploiters import ExploitersConfig
from sparring.config.reading import Layer, mapping_layer
from sparring.config.schema import RunConfig
from sparring.core.spaces import EnvSpec

DEFAULT_MINUTES = 3
ACCELERATOR_SPEEDUP = 100  # over a small CPU; only a guess, to size runs

_ROUND_STEPS = 2**17
_SLOW_ROUND_STEPS = 2**15  # of a Python game whose copies are stepped one by one
_ROUND_WORK = 2**17 * 150_000  # steps times weights: keeps a round to seconds on large games
_ROUNDS_A_MINUTE = 40  # of one member on a small CPU; only a guess, to size the rounds
_SERIAL_STEPS = 2**12  # of games or gradients in a round: on a GPU, each has a fixed cost
_FEWEST_ROUNDS = 20  # so that a short run still has a league, and time to evolve
_FEWEST_EXPLOITER_UPDATES = 6
_ACCELERATOR_GAMES, _ACCELERATOR_MINIBATCHES = 256, 16


def derived_defaults(
    config: RunConfig, spec: EnvSpec, limits: Limits, steps_one_by_one: bool, is_accelerated: bool
) -> Layer:
    size, rollout = config.population.size, config.rollout
    steps = _round_steps(config, spec, limits, steps_one_by_one)
    if is_accelerated:
        updates = _SERIAL_STEPS / (rollout.length + _gradient_steps(config))
        steps = min(ACCELERATOR_SPEEDUP * steps, updates * rollout.envs * rollout.length)
    planned = config.steps or math.inf
    if config.minutes and config.population.evolve != "none":
        planned = config.minutes * _ROUNDS_A_MINUTE * steps
    # Many members make a round long, and Ctrl-C waits for its end.
    steps = min(steps / (2 if size > 2 else 1), planned / size / _FEWEST_ROUNDS)
    games = 16 if _weights(config, spec) > 500_000 else 64
    games = max(2 * games, 64) if size > 1 and spec.is_scored else games
    if is_accelerated and size == 1 and not config.eval.against:  # which may search, or be a bot
        games = _ACCELERATOR_GAMES
    if games > limits.eval_games:  # each side is taken equally often
        games = max(int(limits.eval_games / len(spec.sides)), 1) * len(spec.sides)
    derived: dict[str, Any] = {
        "rollout.updates": max(round(steps / (rollout.envs * rollout.length)), 1),
        "league.opponents": min(max(config.league.capacity // (2 * size + 1), 1), 4),
        "eval.games": max(games, 2),
        "exploiters.cycles": _cycles(config),
    }
    if config.network.kind == "resnet" and hasattr(config.learner, "minibatches"):
        derived["learner.minibatches"] = _resnet_minibatches(config, is_accelerated)
    if config.steps is None and config.minutes is None:
        derived["minutes"] = DEFAULT_MINUTES
    if size > 1:
        # Greedy play overrates a barely trained member, by amplifying its slight preferences.
        derived["eval.greedy"] = False
    if config.eval.against:
        derived["eval.every"] = 1
    if config.league.frozen:
        derived["league.self_share"] = 0
    if config.population.evolve != "none" and not config.population.search:
        derived["population.search"] = config.learner.default_search()
    return mapping_layer(derived, "the defaults")


def steps_a_minute(config: RunConfig, spec: EnvSpec, limits: Limits) -> float:
    """A guess, for one member in a JAX game on a small CPU."""
    return _ROUNDS_A_MINUTE * _round_steps(config, spec, limits, steps_one_by_one=False)


def _round_steps(config: RunConfig, spec: EnvSpec, limits: Limits, steps_one_by_one: bool) -> float:
    """Of one member on a CPU."""
    usual = _SLOW_ROUND_STEPS if steps_one_by_one else _ROUND_STEPS
    scale = config.learner.round_scale(config.rollout.envs * config.rollout.length)
    return min(min(usual, _ROUND_WORK // _weights(config, spec)) * scale, limits.round_steps)


def _weights(config: RunConfig, spec: EnvSpec) -> int:
    template = PolicySpec(spec=spec, network=config.network).template
    weights = sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(template))
    if config.network.kind == "resnet":  # it applies its filters on every cell
        filters = 9 * sum(size**2 for size in config.network.channels)
        weights += filters * max(math.prod(field.grid[:2]) for field in spec.grids)
    return weights


def _resnet_minibatches(config: RunConfig, is_accelerated: bool) -> int:
    """Small ones stay in a CPU's cache, and filters learn from every cell of a row."""
    steps = config.rollout.envs * config.rollout.length
    rows = max(config.network.channels[0], 16) ** 2
    if is_accelerated:
        rows = max(steps // _ACCELERATOR_MINIBATCHES, 16**2)
    return max(steps // rows, 1)


def _gradient_steps(config: RunConfig) -> int:
    """In one update."""
    settings = dict(config.learner)
    passes = settings.get("epochs", 1) * settings.get("minibatches", 1)
    return settings.get("gradient_steps", passes)


def _cycles(config: RunConfig) -> int:
    """The usual number, or fewer if an exploiter's turn would be too short to learn anything."""
    exploiters, usual = config.exploiters, ExploitersConfig().cycles
    if not (exploiters.count and config.steps):
        return usual
    share = min(exploiters.share / exploiters.count, 3 * (1 - exploiters.share))
    warm_up = config.learner.warm_up_steps * config.population.size * (exploiters.start == "fresh")
    least = warm_up + _FEWEST_EXPLOITER_UPDATES * config.steps_per_update
    fitting = config.steps * share / least
    return min(max(int(fitting), 1), usual)
