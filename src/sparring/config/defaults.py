"""Defaults from a game's facts and spaces, never from its name."""

import math
from pathlib import Path
from typing import Any

import jax

from sparring.agents.weights import PolicySpec
from sparring.config.reading import Layer, file_layer, mapping_layer
from sparring.config.schema import RunConfig
from sparring.config.sizes import Limits
from sparring.core.spaces import EnvSpec, ObservationField, is_undeclared_board
from sparring.learners.registry import LEARNERS

DEFAULT_MINUTES = 3
LEAGUE_SAMPLER = "softmax"  # where a league is called for: several members or roles, or includes

_PRESETS = Path(__file__).parent / "presets"
_CONVOLUTION_OUTPUTS = 1024  # the dense layer after them is most of a step's cost
_NARROW = 64  # inputs, for which wider layers only add noise
_ROUND_STEPS = 2**17
_SLOW_ROUND_STEPS = 2**15  # of a Python game whose copies are stepped one by one
_ROUND_WORK = 2**17 * 150_000  # steps times weights: keeps a round to seconds on large games
_ROUNDS_A_MINUTE = 40  # of one member on a small CPU; only a guess, to size the rounds
_FEWEST_ROUNDS = 20  # so that a short run still has a league, and time to evolve


def from_spaces(spec: EnvSpec, hosted: bool = False) -> list[Layer]:
    """The presets that fit the game, and a network for its observations."""
    fields = [field for role in spec.roles for field in role.observation]
    grid = max(spec.grids, key=lambda field: field.width, default=None)
    presets = ["contest" if spec.is_scored else "returns"]
    if not spec.is_scored and spec.seats > 1:
        presets.append("cooperation")
    if "shaping" in spec.signals:
        presets.append("shaping")
    if hosted:
        presets.append("python-contest" if spec.is_scored else "python-returns")
    may_hide = spec.is_scored and (spec.simultaneous or not spec.perfect_information)
    if is_undeclared_board(spec):
        may_hide = False
        presets.append("undeclared-board")
    elif spec.is_scored:
        presets.append("hidden-information" if may_hide else "perfect-information")
    layers = [file_layer(_PRESETS / f"{name}.yaml") for name in presets]
    if spec.is_scored:
        layers.append(mapping_layer({"learner": _self_play_for(spec, may_hide)}, "the defaults"))
    if may_hide and sum(field.width for field in fields) <= _NARROW:
        layers.append(mapping_layer({"network.hidden": [_NARROW] * 2}, "the defaults"))
    if grid and min(grid.grid[:2]) >= 5:
        layers.append(mapping_layer({"network": _convolution_for(grid)}, "the defaults"))
    return layers


def _self_play_for(spec: EnvSpec, may_hide: bool) -> dict[str, float]:
    """Self-play needs far more entropy than one seat does, or it stops meeting other moves.

    A game with more moves to choose from tends to be longer, so that each move decides less and
    credit must travel further. In a short game that hides something, a critic's errors on rare
    lines mislead more than the noise of whole returns does.
    """
    choices = max(role.action.choices + 100 * len(role.action.bounds) for role in spec.roles)
    weight_of_a_move = 1 / math.sqrt(min(max(choices, 7), 400))
    is_short = choices <= 7 and not spec.simultaneous
    return {
        "entropy_weight": round((0.53 if may_hide else 0.9) * weight_of_a_move, 2),
        "gae_lambda": 1.0 if may_hide and is_short else round(1 - weight_of_a_move, 2),
    }


def _convolution_for(grid: ObservationField) -> dict[str, Any]:
    side = math.isqrt(grid.grid[0] * grid.grid[1])
    kernel = 4 if side <= 32 else 8
    stride = 1 if side <= 12 else math.ceil((side - kernel) / 8)
    kernel = max(kernel, stride)  # or some pixels would never be seen
    positions = math.prod((max(size - kernel, 0) // stride + 1) for size in grid.grid[:2])
    channels = min(max(_CONVOLUTION_OUTPUTS // positions // 8 * 8, 16), 64)
    return {
        "kind": "cnn",
        "kernel": kernel,
        "stride": stride,
        "channels": [channels],
        "keep_grid": side <= 32,
        "hidden": [128],
        "activation": "relu",
        "shared": True,
    }


def from_choices(config: RunConfig, spec: EnvSpec, limits: Limits, is_slow: bool = False) -> Layer:
    """Defaults that follow from other settings."""
    size, rollout = config.population.size, config.rollout
    template = PolicySpec(spec=spec, network=config.network).template
    weights = sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(template))
    steps: float = min(_SLOW_ROUND_STEPS if is_slow else _ROUND_STEPS, _ROUND_WORK // weights)
    steps *= config.learner.round_share(rollout.envs * rollout.length)
    steps = min(steps, limits.round_steps)
    planned = config.steps or math.inf
    if config.minutes and config.population.evolve != "none":
        planned = config.minutes * _ROUNDS_A_MINUTE * steps
    # Many members make a round long, and Ctrl-C waits for its end.
    steps = min(steps / (2 if size > 2 else 1), planned / size / _FEWEST_ROUNDS)
    games = 16 if weights > 500_000 else 64
    games = max(2 * games, 64) if size > 1 and spec.is_scored else games
    if games > limits.eval_games:  # each side is taken equally often
        games = max(int(limits.eval_games / len(spec.sides)), 1) * len(spec.sides)
    derived: dict[str, Any] = {
        "rollout.updates": max(round(steps / (rollout.envs * rollout.length)), 1),
        "league.opponents": min(max(config.league.capacity // (2 * size + 1), 1), 4),
        "eval.games": max(games, 2),
    }
    if config.steps is None and config.minutes is None:
        derived["minutes"] = DEFAULT_MINUTES
    if size > 1:
        # Greedy play flatters a member that has barely moved: its faint preferences act as a plan.
        derived["eval.greedy"] = False
    if config.eval.against:
        derived["eval.every"] = 1
    if config.league.frozen:
        derived["league.self_share"] = 0
    if config.population.evolve != "none" and not config.population.search:
        derived["population.search"] = config.learner.default_search()
    return mapping_layer(derived, "the defaults")


def for_learner(layers: list[Layer], kind: str, spec: EnvSpec, hosted: bool) -> list[Layer]:
    """The presets' `learner` sections are PPO's. Another kind puts its own in their place."""
    own = LEARNERS[kind].config.defaults(spec, hosted)
    if own is None:
        return layers
    presets = [layer.without("learner") for layer in layers]
    for_grids = [layer for layer in presets if layer.has("network.channels")]
    return [*presets, mapping_layer(own, "the defaults"), *for_grids]


def without_others_keys(recipe: Layer, kind: str) -> Layer:
    """A recipe serves any learner, which takes those of its settings that it has."""
    every = {name for other in LEARNERS.values() for name in other.config.model_fields}
    foreign = every - set(LEARNERS[kind].config.model_fields)
    return recipe.without(*(f"learner.{name}" for name in foreign))
