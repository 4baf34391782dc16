"""Larger defaults on a GPU, where a step of thousands of games takes little longer than of one."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax

from sparring.agents.backend import on_accelerator
from sparring.config.defaults.derived import (
    ACCELERATOR_SPEEDUP,
    DEFAULT_MINUTES,
    derived_defaults,
    steps_a_minute,
)
from sparring.config.defaults.named_agents import first_agent, included
from sparring.config.defaults.sizes import Limits
from sparring.config.memory_needs import needs
from sparring.config.placement import devices_wanted
from sparring.config.reading import Layer, mapping_layer
from sparring.config.schema import RunConfig
from sparring.envs.python.contract import PythonGame
from sparring.learners.config import PPOConfig
from sparring.learners.replay.config import ModelFreeConfig
from sparring.rollout.vector_env import Game
from sparring.runs.agent_names import names_bot

_ENVS, _UPDATE_STEPS = 2**13, 2**18  # of PPO, for all the members on a device
_REPLAY_SCALE, _CAPACITY_SCALE = 16, 5  # the most that batches and replay buffers grow
_FEWEST_UPDATES, _FEWEST_REPLAY_UPDATES = 1000, 10_000  # that a budget must still hold
_STEPS_TO_WIDEN = 10**7  # with fewer, a member could not make use of a larger network
_MEMORY_SHARE = 0.5  # as the estimate is rough
_UNKNOWN_MEMORY = 16e9
_FEWEST_ENVS = 16
# If the user sets one, growing the others would change how often a step is trained on.
_GROW_TOGETHER = ("rollout.envs", "learner.batch", "learner.capacity")


class Accelerator(NamedTuple):
    members: int  # that share each device
    memory: float  # bytes on each device

    @property
    def cores(self) -> float:
        """The CPU cores that a member's share is taken to be worth."""
        return 2 * ACCELERATOR_SPEEDUP / self.members


def find_accelerator(game: Game, chosen: Sequence[Layer], members: int) -> Accelerator | None:
    """None on a CPU, and where a game or a bot in Python sets the pace."""
    in_python = isinstance(game, PythonGame) or any(map(names_bot, included(chosen)))
    if in_python or not on_accelerator():
        return None
    devices, wanted = jax.local_devices(), devices_wanted(chosen)
    counts = range(1, len(devices) + 1) if wanted == "auto" else [wanted]
    memory = (devices[0].memory_stats() or {}).get("bytes_limit", _UNKNOWN_MEMORY)
    return Accelerator(members // max(math.gcd(members, each) for each in counts), memory)


def accelerator_defaults(
    config_with: Callable[..., RunConfig],
    chosen: Sequence[Layer],
    game: Game,
    limits: Limits,
    accelerator: Accelerator,
) -> Layer:
    """The CPU's sizes, doubled as often as the budget allows, then halved until they fit.

    `config_with` builds the config so far, with any more layers of defaults.
    """
    config = config_with()
    if config.steps:
        steps = config.steps / config.population.size
    else:
        minutes = (config.minutes or DEFAULT_MINUTES) / accelerator.members
        steps = minutes * ACCELERATOR_SPEEDUP * steps_a_minute(config, game.spec, limits)
    wider = {}
    if (
        config.network.kind in ("mlp", "cnn")
        and steps >= _STEPS_TO_WIDEN
        and not first_agent(chosen)
    ):
        wider = {"network.hidden": [2 * width for width in config.network.hidden]}
    is_sized = any(layer.has(key) for layer in chosen for key in _GROW_TOGETHER)
    for scale in [1] if is_sized else _scales(config, steps, accelerator.members):
        layer = mapping_layer(wider | _scaled(config, scale), "the defaults")
        derived = derived_defaults(config_with(layer), game.spec, limits, False, True)
        if _fits(config_with(layer, derived), game, accelerator):
            return layer
    return Layer()


def _scales(config: RunConfig, steps: float, members: int) -> list[float]:
    """Powers of two, from the largest that is of use."""
    most = max(_most_scale(config, steps, members), 1)
    least = min(_FEWEST_ENVS / config.rollout.envs, 1)
    return [2**power for power in range(int(math.log2(most)), int(math.log2(least)) - 1, -1)]


def _most_scale(config: RunConfig, steps: float, members: int) -> float:
    """Model-based learners are meant for few steps, and nothing is known of a user's own."""
    update = config.rollout.envs * config.rollout.length
    if isinstance(config.learner, PPOConfig):
        filling = min(_ENVS / config.rollout.envs, _UPDATE_STEPS / update)
        return min(filling / members, steps / _FEWEST_UPDATES / update)
    if isinstance(config.learner, ModelFreeConfig):
        return min(_REPLAY_SCALE / members, steps / _FEWEST_REPLAY_UPDATES / update)
    return 1


def _scaled(config: RunConfig, scale: float) -> dict[str, Any]:
    """A replay's batch grows with the games, so that each step is trained on as often."""
    settings: dict[str, Any] = {"rollout.envs": int(config.rollout.envs * scale)}
    if scale > 1 and isinstance(learner := config.learner, ModelFreeConfig):
        settings["learner.batch"] = learner.batch * scale
        settings["learner.warm_up"] = learner.warm_up * scale
        settings["learner.capacity"] = learner.capacity * min(scale, _CAPACITY_SCALE)
    return settings


def _fits(config: RunConfig, game: Game, accelerator: Accelerator) -> bool:
    with contextlib.suppress(Exception):  # a game that cannot reset is left for training to report
        parts = needs(config, game, accelerator.members, accelerator.members).values()
        return sum(need.devices for need in parts) <= _MEMORY_SHARE * accelerator.memory
    return False
