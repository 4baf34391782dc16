"""From what the user typed to a whole config, and the game that it names."""

import contextlib
import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from sparring.config import defaults, sizes
from sparring.config.league import LeagueConfig
from sparring.config.named_agents import first_agent, from_named_agents, included, seeds_spelt_out
from sparring.config.partners import PartnersConfig
from sparring.config.reading import Layer, build, mapping_layer, read_value
from sparring.config.recipes import recipe_layers
from sparring.config.relocation import config_layer, with_absolute_paths
from sparring.config.schema import RunConfig
from sparring.core.errors import UsageError
from sparring.core.paths import user_path
from sparring.core.spaces import EnvSpec, has_channels_first
from sparring.envs.catalog import make_settled
from sparring.envs.config import EnvConfig
from sparring.envs.python.contract import PythonGame
from sparring.envs.python.speed import measure_speed
from sparring.learners.registry import DEFAULT, LEARNERS, require_fit
from sparring.rollout.vector_env import Game
from sparring.runs.agent_names import read_agent

Factory = Callable[..., Any]
Source = str | os.PathLike[str] | Factory

_KINDS: Any = Literal[tuple(LEARNERS)]
_SIZES = ("rollout.envs", "rollout.length", "rollout.updates", "eval.games")


class Resolved(NamedTuple):
    config: RunConfig
    env: Game


def source_layer(source: Source) -> Layer:
    """What ENV, FILE.yaml or a factory says by itself."""
    if callable(source):
        # A closure or a partial must not pass for a name that its module could give.
        own = getattr(source, "__qualname__", f"<{type(source).__name__}>")
        name = f"{source.__module__}:{own}"
    elif not isinstance(source, str | os.PathLike):
        raise UsageError("Name a game or a config file, or give a function that makes the game.")
    elif (name := os.fspath(source)).lower().endswith((".yaml", ".yml")) or (
        not name.endswith(".py") and user_path(name).is_file()
    ):
        return config_layer(name)
    return mapping_layer({"env.id": name}, "ENV")


def resolve(
    layers: Sequence[Layer], factory: Factory | None = None, *, resuming: bool = False
) -> Resolved:
    """Later layers win. Defaults fill in the rest, from the game and from what was chosen.

    A run that is `resuming` has its own copies of the agents that it names, so they are not read.
    """
    layers = _with_one_budget(layers)
    if not any(layer.has("env") for layer in layers):
        raise UsageError("The config names no game. Add one, as in `env: {id: connect_four}`.")
    env_config = build(EnvConfig, *(layer.section("env") for layer in layers))
    env, settled = _with_layout(*make_settled(env_config, factory), factory, layers, resuming)

    hosted = isinstance(env, PythonGame)
    if not resuming:
        layers = [*layers, seeds_spelt_out(layers)]
    recipes = recipe_layers(layers)
    kind = read_value(_KINDS, "learner.kind", *recipes, *layers, default=DEFAULT)
    require_fit(kind, env.spec, env_config.id)
    layers = [*(defaults.without_others_keys(recipe, kind) for recipe in recipes), *layers]
    presets = defaults.for_learner(defaults.from_spaces(env.spec, hosted), kind, env.spec, hosted)
    partners = build(PartnersConfig, *(layer.section("partners") for layer in layers))
    partners.check_game(env.spec, env_config.id)
    size = read_value(int, "population.size", *layers, default=1)
    base = [*presets, _league_if_called_for(env.spec, size, included(layers))]
    if not resuming:
        own_snapshots = max(LeagueConfig().capacity, 8 * size, partners.joining(size) + 1)
        base.append(from_named_agents(layers, env.spec, own_snapshots))
    is_slow = isinstance(env, PythonGame) and not env.vector_form
    chosen = build(RunConfig, *base, *layers)
    is_sized = all(any(layer.has(key) for layer in layers) for key in _SIZES)
    speed = measure_speed(env) if isinstance(env, PythonGame) and is_slow and not is_sized else None
    minutes = None if chosen.steps else chosen.minutes or defaults.DEFAULT_MINUTES
    limits = sizes.limits(env.spec, size, minutes, speed)
    rollout = limits.rollout(chosen.rollout.envs, chosen.rollout.length)
    base.append(mapping_layer({"rollout": rollout}, "the defaults"))
    derived = defaults.from_choices(build(RunConfig, *base, *layers), env.spec, limits, is_slow)
    config = build(RunConfig, *base, derived, *layers)
    if config.steps is None and config.minutes is None:  # `minutes: null` hid the default
        config = config.model_copy(update={"minutes": float(defaults.DEFAULT_MINUTES)})
    config.league.check_game(env.spec, config.env.id)
    config.learner.check_game(env.spec, config.env.id)
    config.learner.check_network(config.network, env.spec)
    return Resolved(with_absolute_paths(config.model_copy(update={"env": settled})), env)


def _with_layout(
    env: Game, config: EnvConfig, factory: Factory | None, layers: Sequence[Layer], resuming: bool
) -> tuple[Game, EnvConfig]:
    """A run reads a grid as its weights always have, or as those of the agent that it names.

    A stored config without `channels_first` means the guess, which is all that version 1 had.
    """
    if config.channels_first is not None or not (grids := env.spec.grids):
        return env, config
    layout = own = grids[0].channels_first
    guess = has_channels_first(grids[0].shape) if isinstance(env, PythonGame) else own
    if resuming:
        layout = guess
    else:
        with contextlib.suppress(UsageError, IndexError):  # its misfit is reported with the rest
            if name := first_agent([*layers, seeds_spelt_out(layers)]):
                layout = read_agent(name).policy_spec.spec.grids[0].channels_first
    if layout == own == guess:
        return env, config
    config = config.model_copy(update={"channels_first": layout})
    return make_settled(config, factory)


def _with_one_budget(layers: Sequence[Layer]) -> list[Layer]:
    """A later budget replaces an earlier one in either unit."""
    kept: list[Layer] = []
    for layer in layers:
        if layer.has("steps") or layer.has("minutes"):
            kept = [earlier.without("steps", "minutes") for earlier in kept]
        kept.append(layer)
    return kept


def _league_if_called_for(spec: EnvSpec, members: int, agents: Sequence[str]) -> Layer:
    if not agents and not (spec.is_scored and (members > 1 or len(spec.roles) > 1)):
        return Layer()
    sampler = defaults.LEAGUE_SAMPLER if spec.is_scored else "fsp"
    return mapping_layer({"league.sampler": sampler}, "the defaults")
