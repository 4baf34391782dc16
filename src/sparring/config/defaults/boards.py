"""Defaults for a board game whose actions belong to its cells or columns."""

import math
from typing import Any

from sparring.config.reading import Layer, mapping_layer
from sparring.core.spaces import EnvSpec
from sparring.envs.boards import BoardFacts

_FEW_ACTIONS = 64  # up to here dense layers can learn each place, and a `cnn` is stronger
_STEPS_A_CORE_MINUTE = 400_000  # of the smallest residual network; a guess, to size it
# (up to this many steps of the smallest network, channels, residual layers)
_SIZES = ((2e7, 16, 2), (5e8, 32, 4), (math.inf, 64, 6))


def board_defaults(
    spec: EnvSpec, facts: BoardFacts, kind: str | None, steps: float | None, core_minutes: float
) -> Layer:
    """`kind` is the network that the user asked for, if any. The budget is one member's."""
    settings: dict[str, Any] = {"network": {"symmetries": facts.symmetries}}
    is_small = math.prod(spec.grids[0].grid[:2]) * facts.cell_actions <= _FEW_ACTIONS
    if kind == "resnet" or (kind is None and not is_small):
        budget = steps or core_minutes * _STEPS_A_CORE_MINUTE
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
