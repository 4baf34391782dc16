"""Defaults from a game's facts and spaces, never from its name."""

import math
from pathlib import Path
from typing import Any

from sparring.config.reading import Layer, file_layer, mapping_layer
from sparring.core.spaces import EnvSpec, ObservationField, is_undeclared_board, largest_grid
from sparring.learners.registry import learner_class, own_settings

_PRESETS = Path(__file__).parents[1] / "presets"
_CONVOLUTION_OUTPUTS = 1024  # the dense layer after them is most of a step's cost
_NARROW = 64  # inputs, for which wider layers only add noise
# For games like poker. A critic's errors on rare lines mislead more than the noise of whole returns
# does. The pull to uniform play keeps those lines in reach, and costs less than entropy would.
_FEW_HIDDEN_MOVES = {
    "lr": 4e-3,
    "gae_lambda": 1.0,
    "entropy_weight": 0.08,
    "final_entropy_share": 0.25,
    "uniform_pull": 0.03,
    "average_pull": 0.0,
}


def game_defaults(spec: EnvSpec, learner: str, is_python: bool, board: Layer) -> list[Layer]:
    """The presets' `learner` sections are for PPO. Another learner replaces them with its own."""
    declared = [f"learner.{name}" for name in own_settings(learner)]
    layers = [layer.without(*declared) for layer in (*_presets_for(spec, is_python), board)]
    own = learner_class(learner).Config.defaults(spec)
    if own is None:
        return layers
    presets = [layer.without("learner") for layer in layers]
    for_grids = [layer.without("rollout") for layer in presets if layer.has("network.channels")]
    return [*presets, mapping_layer(own, "the defaults"), *for_grids]


def is_board_game(spec: EnvSpec) -> bool:
    """Whether opponents take turns on a board that is large enough for convolutions."""
    return spec.is_scored and not _may_hide(spec) and _board(spec) is not None


def sampler_default(spec: EnvSpec, members: int, includes_agents: bool) -> Layer:
    """Plain self-play, unless there are other members, roles or agents to play against."""
    if not includes_agents and not (spec.is_scored and (members > 1 or len(spec.roles) > 1)):
        return Layer()
    return mapping_layer({"league.sampler": "softmax" if spec.is_scored else "fsp"}, "the defaults")


def _presets_for(spec: EnvSpec, is_python: bool) -> list[Layer]:
    """The presets that fit the game, and a network for its observations."""
    fields = [field for role in spec.roles for field in role.observation]
    presets = ["contest" if spec.is_scored else "returns"]
    if not spec.is_scored and spec.seats > 1:
        presets.append("cooperation")
    if "shaping" in spec.signals:
        presets.append("shaping")
    if is_python:
        presets.append("python-contest" if spec.is_scored else "python-returns")
    if is_undeclared_board(spec):
        presets.append("undeclared-board")
    elif spec.is_scored:
        presets.append("hidden-information" if _may_hide(spec) else "perfect-information")
    layers = [file_layer(_PRESETS / f"{name}.yaml") for name in presets]
    if spec.is_scored:
        layers.append(mapping_layer({"learner": _self_play_for(spec)}, "the defaults"))
    if _may_hide(spec) and sum(field.width for field in fields) <= _NARROW:
        layers.append(mapping_layer({"network.hidden": [_NARROW] * 2}, "the defaults"))
    if grid := _board(spec):
        layers.append(mapping_layer({"network": _convolution_for(grid)}, "the defaults"))
    return layers


def _may_hide(spec: EnvSpec) -> bool:
    """Whether opponents have secrets or move at once, so that the best play is random."""
    is_open = spec.perfect_information and not spec.simultaneous
    return spec.is_scored and not (is_open or is_undeclared_board(spec))


def _board(spec: EnvSpec) -> ObservationField | None:
    grid = largest_grid(spec.grids)
    return grid if grid and min(grid.grid[:2]) >= 5 else None


def _self_play_for(spec: EnvSpec) -> dict[str, float]:
    """Self-play needs far more entropy than a one-player game, or it stops exploring.

    A game with more moves to choose from tends to be longer, so that each move decides less and
    credit must travel further. Simultaneous moves make self-play cycle more, so they get a stronger
    pull to the averaged policy.
    """
    choices = max(role.action.choices + 100 * len(role.action.bounds) for role in spec.roles)
    if _may_hide(spec) and choices <= 7 and not spec.simultaneous:
        return _FEW_HIDDEN_MOVES
    weight_of_a_move = 1 / math.sqrt(min(max(choices, 7), 400))
    return {
        "entropy_weight": round((0.53 if _may_hide(spec) else 0.9) * weight_of_a_move, 2),
        "gae_lambda": round(1 - weight_of_a_move, 2),
    } | ({"average_pull": 0.3} if spec.simultaneous else {})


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
