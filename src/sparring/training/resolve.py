"""From what the user typed to a whole config, and the game that it names."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from sparring.core.errors import UsageError
from sparring.core.paths import user_path
from sparring.core.spaces import EnvSpec
from sparring.envs.catalog import make_settled
from sparring.envs.config import EnvConfig
from sparring.envs.host.contract import Hosted
from sparring.learners.registry import DEFAULT, LEARNERS, require_fit
from sparring.rollout.dealer import Game
from sparring.training import defaults
from sparring.training.cluster import claim_devices
from sparring.training.config import RunConfig
from sparring.training.league_config import LeagueConfig
from sparring.training.named_agents import from_named_agents, included, seeds_spelt_out
from sparring.training.partners_config import PartnersConfig
from sparring.training.placement import Devices
from sparring.training.portable import portable
from sparring.training.reading import Layer, build, file_layer, mapping_layer, read_value
from sparring.training.recipes import recipe_layers

Factory = Callable[..., Any]
Source = str | os.PathLike[str] | Factory

_KINDS: Any = Literal[tuple(LEARNERS)]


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
        return file_layer(name)
    return mapping_layer({"env.id": name}, "ENV")


def resolve(
    layers: Sequence[Layer], factory: Factory | None = None, *, resuming: bool = False
) -> Resolved:
    """Later layers win. Defaults fill in the rest, from the game and from what was chosen.

    A run that is `resuming` has its own copies of the agents that it names, so they are not read.
    """
    layers = _with_one_budget(layers)
    claim_devices(read_value(Devices, "placement.devices", *layers, default="auto"))
    if not any(layer.has("env") for layer in layers):
        raise UsageError("The config names no game. Add one, as in `env: {id: connect_four}`.")
    env_config = build(EnvConfig, *(layer.section("env") for layer in layers))
    env, settled = make_settled(env_config, factory)

    hosted = isinstance(env, Hosted)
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
    is_slow = isinstance(env, Hosted) and not env.vector_form
    chosen = build(RunConfig, *base, *layers)
    config = build(RunConfig, *base, defaults.from_choices(chosen, env.spec, is_slow), *layers)
    if config.steps is None and config.minutes is None:  # `minutes: null` hid the default
        config = config.model_copy(update={"minutes": float(defaults.DEFAULT_MINUTES)})
    config.league.check_game(env.spec, config.env.id)
    config.learner.check_game(env.spec, config.env.id)
    config.learner.check_network(config.network, env.spec)
    return Resolved(portable(config.model_copy(update={"env": settled})), env)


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
