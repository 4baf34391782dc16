"""Defaults for a board game whose actions belong to its cells or columns."""

import math
from typing import Any

import jax

from sparring.config.reading import Layer, mapping_layer
from sparring.core.cores import core_count
from sparring.envs.boards import measure_board
from sparring.envs.python.contract import PythonGame
from sparring.rollout.vector_env import Game

_FEW_ACTIONS = 64  # up to here dense layers can learn each place, and a `cnn` is stronger
_STEPS_A_CORE_MINUTE = 400_000  # of the smallest residual network; a guess, to size it
_CORES_AN_ACCELERATOR = 200
# (up to this many steps of the smallest network, channels, residual layers)
_SIZES = ((2e7, 16, 2), (5e8, 32, 4), (math.inf, 64, 6))


def board_defaults(game: Game, kind: str | None, steps: float | None, minutes: float) -> Layer:
    """`kind` is the network that the user asked for, if any."""
    facts = measure_board(game)
    settings: dict[str, Any] = {"network": {"symmetries": facts.symmetries}}
    is_small = math.prod(game.spec.grids[0].grid[:2]) * facts.cell_actions <= _FEW_ACTIONS
    if kind == "resnet" or (kind is None and not is_small):
        budget = steps or minutes * _cores(game) * _STEPS_A_CORE_MINUTE
        channels, layers = next(size[1:] for size in _SIZES if budget <= size[0])
        settings["network"] |= {
            "kind": "resnet",
            "channels": [channels] * (1 + layers - is_small),
            "hidden": [channels * (4 if is_small else 2)],
            "keep_grid": is_small,
            "cell_actions": facts.cell_actions,
        }
        settings["rollout"] = {"envs": channels**2 // 2, "length": 32}
        settings["learner"] = {"lr": 6e-3}
        if not is_small:
            settings["learner"] |= {"gae_lambda": 0.75, "entropy_weight": 0.05}
    return mapping_layer(settings, "the defaults")


def _cores(game: Game) -> int:
    """A Python game runs no faster beside an accelerator."""
    is_accelerated = not isinstance(game, PythonGame) and jax.default_backend() != "cpu"
    return _CORES_AN_ACCELERATOR if is_accelerated else core_count()
