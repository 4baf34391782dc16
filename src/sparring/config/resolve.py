"""From what the user typed to a complete config, and the game that it names.

This starts no cluster or worker process. A JAX game starts the devices, whose kind its defaults
follow, so a caller that chooses their number must do that first.
"""

import contextlib
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from sparring.config.defaults.accelerator import accelerator_defaults, find_accelerator
from sparring.config.defaults.boards import board_defaults
from sparring.config.defaults.derived import DEFAULT_MINUTES, derived_defaults
from sparring.config.defaults.game import game_defaults, is_board_game, sampler_default
from sparring.config.defaults.named_agents import (
    expand_seed_folders,
    first_agent,
    included,
    named_agent_defaults,
)
from sparring.config.defaults.sizes import size_limits
from sparring.config.exploiters import ExploitersConfig
from sparring.config.league import LeagueConfig
from sparring.config.partners import PartnersConfig
from sparring.config.reading import PART_KEYS, Layer, build, mapping_layer, read_value
from sparring.config.recipes import for_learner, recipe_layers
from sparring.config.relocation import config_layer, with_absolute_paths
from sparring.config.schema import RunConfig, schema_for
from sparring.core.cores import core_count
from sparring.core.errors import UsageError
from sparring.core.paths import user_path
from sparring.core.references import Reference, fresh_reference
from sparring.core.spaces import EnvSpec, has_channels_first
from sparring.envs.boards import BoardFacts, measure_board
from sparring.envs.catalog import make_and_infer
from sparring.envs.config import EnvConfig
from sparring.envs.programs.command import names_program
from sparring.envs.python.contract import PythonGame
from sparring.envs.speed import measure_speed
from sparring.learners.registry import DEFAULT, LEARNERS, learner_class, require_fit
from sparring.rollout.vector_env import Game
from sparring.runs.agent_names import read_agent

Factory = Callable[..., Any]
Source = str | os.PathLike[str] | Factory

_LEARNER_KINDS: Any = Literal[tuple(LEARNERS)] | Reference
_CNN_SETTINGS = ("network.channels", "network.kernel", "network.stride")
_SIZES = ("rollout.envs", "rollout.length", "rollout.updates", "eval.games")


class Resolved(NamedTuple):
    config: RunConfig
    env: Game


def source_layer(source: Source) -> Layer:
    """The settings that come from ENV, FILE.yaml or a factory."""
    if callable(source):
        # A closure or a partial must not pass for a name that its module could give.
        own = getattr(source, "__qualname__", f"<{type(source).__name__}>")
        name = f"{source.__module__}:{own}"
    elif not isinstance(source, str | os.PathLike):
        raise UsageError("Name a game or a config file, or give the game's class or function.")
    elif not names_program(name := os.fspath(source)) and (
        name.lower().endswith((".yaml", ".yml"))
        or (not name.endswith(".py") and user_path(name).is_file())
    ):
        return config_layer(name)
    return mapping_layer({"env.id": name}, "ENV")


def resolve(
    layers: Sequence[Layer],
    factory: Factory | None = None,
    *,
    resuming: bool = False,
    seeds: int = 1,
) -> Resolved:
    """Later layers win. Defaults fill in the rest, from the game and from what was chosen.

    A run that is `resuming` has its own copies of the agents that it names, so they are not read.
    `seeds` is how many runs of this config will share the devices.
    """
    layers = _with_one_budget(layers)
    if not any(layer.has("env") for layer in layers):
        raise UsageError("The config names no game. Add one, as in `env: {id: connect_four}`.")
    env_config = build(EnvConfig, *(layer.section("env") for layer in layers))
    env, settled = _with_layout(*make_and_infer(env_config, factory), factory, layers, resuming)
    if not resuming:
        layers = [*layers, expand_seed_folders(layers)]
    for key in PART_KEYS:  # in a notebook, say, their code may have changed since the last run
        fresh_reference(read_value(str, key, *layers, default=""))
    recipes = recipe_layers(layers)
    learner = read_value(_LEARNER_KINDS, "learner.kind", *recipes, *layers, default=DEFAULT)
    require_fit(learner, env.spec, env_config.id)
    chosen = [*(for_learner(recipe, learner) for recipe in recipes), *layers]
    partners = build(PartnersConfig, *(layer.section("partners") for layer in chosen))
    partners.check_game(env.spec, env_config.id)
    exploiters = build(ExploitersConfig, *(layer.section("exploiters") for layer in chosen))
    exploiters.check_game(env.spec, env_config.id)

    config = build(
        schema_for(learner), *_defaults(env, learner, partners, chosen, resuming, seeds), *chosen
    )
    if config.steps is None and config.minutes is None:  # `minutes: null` hid the default
        config = config.model_copy(update={"minutes": float(DEFAULT_MINUTES)})
    if config.population.evolve != "none" and not config.population.search:
        raise UsageError(
            f"{config.population.evolve} has nothing to tune. Give a learner setting a range, as "
            'in population.search.NAME="{low: 0.01, high: 1}".'
        )
    config.league.check_game(env.spec, config.env.id)
    config.learner.check_game(env.spec, config.env.id)
    config.learner.check_network(config.network, env.spec)
    return Resolved(with_absolute_paths(config.model_copy(update={"env": settled})), env)


def _defaults(
    env: Game,
    learner: str,
    partners: PartnersConfig,
    chosen: Sequence[Layer],
    resuming: bool,
    seeds: int,
) -> list[Layer]:
    """In the order that they apply. The later ones depend on the config so far."""

    def config_with(*more: Layer) -> RunConfig:
        return build(schema_for(learner), *defaults, *more, *chosen)

    spec, members = env.spec, read_value(int, "population.size", *chosen, default=1)
    python_game = env if isinstance(env, PythonGame) else None
    accelerator = find_accelerator(env, chosen, members * seeds)
    cores = accelerator.cores if accelerator else core_count() / members
    facts = functools.cache(lambda: measure_board(env))
    board = Layer() if resuming else _for_board(spec, facts, learner, chosen, members, cores)
    defaults = game_defaults(spec, learner, python_game is not None, board)
    defaults.append(sampler_default(spec, members, bool(included(chosen))))

    if not resuming:
        own_snapshots = max(LeagueConfig().capacity, 8 * members, partners.joining(members) + 1)
        defaults.append(named_agent_defaults(chosen, spec, facts, own_snapshots))

    # How many cycles of exploiters fit the budget depends on the size of an update.
    defaults.append(mapping_layer({"exploiters.cycles": 1}, "the defaults"))
    config = config_with()
    steps_one_by_one = python_game is not None and not python_game.vector_form
    is_sized = all(any(layer.has(key) for layer in chosen) for key in _SIZES)
    speed = (
        measure_speed(python_game) if python_game and steps_one_by_one and not is_sized else None
    )
    minutes = None if config.steps else config.minutes or DEFAULT_MINUTES
    limits = size_limits(spec, members, minutes, speed)
    rollout = limits.rollout(config.rollout.envs, config.rollout.length)
    defaults.append(mapping_layer({"rollout": rollout}, "the defaults"))
    if accelerator and not resuming:
        defaults.append(accelerator_defaults(config_with, chosen, env, limits, accelerator))

    config = config_with()
    return [*defaults, derived_defaults(config, spec, limits, steps_one_by_one, bool(accelerator))]


def _for_board(
    spec: EnvSpec,
    facts: Callable[[], BoardFacts],
    learner: str,
    chosen: Sequence[Layer],
    members: int,
    cores: float,
) -> Layer:
    """They were tuned for PPO. With another learner, only asking for a resnet brings them."""
    kind = read_value(str | None, "network.kind", *chosen)
    is_ppo = learner_class(learner).Config.defaults(spec) is None
    is_wanted = is_ppo and is_board_game(spec) and kind in (None, "mlp", "cnn")
    if kind is None and (agent := first_agent(chosen)):  # whose network is used
        kind, is_wanted = read_agent(agent).policy_spec.network.kind, False
    elif kind is None and any(layer.has(key) for layer in chosen for key in _CNN_SETTINGS):
        kind = "cnn"
    if not spec.grids or not (is_wanted or kind == "resnet"):
        return Layer()
    steps = read_value(int | None, "steps", *chosen)
    minutes = read_value(float | None, "minutes", *chosen) or DEFAULT_MINUTES
    return board_defaults(spec, facts(), kind, steps and steps / members, minutes * cores)


def _with_layout(
    env: Game, config: EnvConfig, factory: Factory | None, layers: Sequence[Layer], resuming: bool
) -> tuple[Game, EnvConfig]:
    """Choose `channels_first` to match existing weights: the run's own, or a named agent's.

    Version 1 always guessed the layout, so a stored config without the key means the guess.
    """
    if config.channels_first is not None or not (grids := env.spec.grids):
        return env, config
    layout = own = grids[0].channels_first
    guess = has_channels_first(grids[0].shape) if isinstance(env, PythonGame) else own
    if resuming:
        layout = guess
    else:
        with contextlib.suppress(UsageError, IndexError):  # a mismatch is reported later
            if name := first_agent([*layers, expand_seed_folders(layers)]):
                layout = read_agent(name).policy_spec.spec.grids[0].channels_first
    if layout == own == guess:
        return env, config
    config = config.model_copy(update={"channels_first": layout})
    return make_and_infer(config, factory)


def _with_one_budget(layers: Sequence[Layer]) -> list[Layer]:
    """A later budget replaces an earlier one in either unit."""
    kept: list[Layer] = []
    for layer in layers:
        if layer.has("steps") or layer.has("minutes"):
            kept = [earlier.without("steps", "minutes") for earlier in kept]
        kept.append(layer)
    return kept
