"""From the AGENTs on a command line to players, and the game that they are to play."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import jax

from sparring.config.reading import Layer, argument_layer, build
from sparring.config.relocation import config_layer, require_code, with_network_of
from sparring.config.resolve import source_layer
from sparring.core.errors import UsageError
from sparring.core.paths import user_path
from sparring.core.spaces import EnvSpec
from sparring.envs.catalog import canonical_id, make_env
from sparring.envs.config import EnvConfig
from sparring.evaluation.arena import MATCH_ENVS, Arena
from sparring.evaluation.config import EvalConfig
from sparring.evaluation.round_robin import Entrant
from sparring.rollout.runtime import EnvRuntime
from sparring.runs.agent_names import (
    game_title,
    names_bot,
    names_by_seed,
    names_run,
    read_agents,
    require_fit,
    split_name,
)
from sparring.runs.game_record import require_same_game
from sparring.runs.players import network_name, trained, untrained
from sparring.training.device.placement import claim_cores


class Game(NamedTuple):
    id: str
    runtime: EnvRuntime
    max_steps: int
    settings: Layer  # its `env` keys

    def arena(self, games: int = MATCH_ENVS, opening_moves: int = 0) -> Arena:
        """An arena sized for matches of this many `games`."""
        return Arena(
            self.runtime,
            jax.local_devices(),
            num_envs=min(MATCH_ENVS, games),
            opening_moves=opening_moves,
            max_steps=self.max_steps,
        )


def find_game(names: Sequence[str], source: str | None, settings: Sequence[str] = ()) -> Game:
    """The game that `source` names, or else the one that all the agents were trained on.

    `settings` are `key=value` arguments, which override its config.
    """
    changes = argument_layer(settings)
    if others := changes.without("env", "eval.max_steps").entries:
        raise UsageError(
            f"{others[0].origin} is refused: only env.KEY and eval.max_steps can be set here."
        )
    configs = {name: _config_of(name) for name in names if names_run(name)}
    if source is None and not configs:
        raise UsageError(
            f"{names[0]} does not say which game to play. Name one, as in --env tic_tac_toe."
        )
    layer = next(iter(configs.values())) if source is None else source_layer(source)
    config = build(EnvConfig, layer.section("env"))
    if source is None:
        for name, other in configs.items():
            own = build(EnvConfig, other.section("env"))
            if (canonical_id(own.id), own.kwargs) != (canonical_id(config.id), config.kwargs):
                raise UsageError(
                    f"{name} was trained on another game, {game_title(own)}, than "
                    f"{next(iter(configs))}, {game_title(config)}. If both can play the same game, "
                    "name it with --env."
                )
    layer = Layer(layer.entries + changes.entries)
    config = build(EnvConfig, layer.section("env"))
    means_another = source is not None or changes.has("env.id") or changes.has("env.kwargs")
    runs = [] if means_another else [split_name(name)[0] for name in configs]
    for run in runs:
        require_code(run, layer.section("env"), " Or name the game with --env.")
    claim_cores()
    env, bots = make_env(config), list(filter(names_bot, names))
    require_same_game(runs, config, env)
    runtime = EnvRuntime(env, config, bots, jax.local_device_count())
    keys = Layer(tuple(entry for entry in layer.entries if entry.below("env")))
    return Game(canonical_id(config.id), runtime, _evaluation(layer).max_steps, keys)


def agents_and_settings(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Separates `key=value` settings from agents. A folder of seeds stands for its runs."""
    settings = list(filter(_is_setting, arguments))
    names = [each for name in arguments if name not in settings for each in names_by_seed(name)]
    if not names:
        raise UsageError("Name an agent: a run's folder, random, mcts:N or a bot.")
    return names, settings


def _is_setting(argument: str) -> bool:
    """A sweep's folder may be called lr=0.1."""
    is_folder = any(user_path(each).is_dir() for each in (argument, argument.rsplit("@", 1)[0]))
    return bool(re.match(r"\s*[\w.]+\s*=", argument)) and not is_folder


def read_entrants(names: Sequence[str], spec: EnvSpec, greedy: bool) -> list[Entrant]:
    entrants = []
    for name in names:
        network = network_name(name, spec)
        if not names_run(name):
            entrants.append(Entrant(name, untrained(name)))
            continue
        for each, agent in read_agents(network).items():
            require_fit(agent, spec, each)
            policy_spec = with_network_of(split_name(name)[0], agent).policy_spec
            player = trained(name, policy_spec, agent.weights, float(not greedy))
            entrants.append(Entrant(each + name.removeprefix(network), player))
    return entrants


def was_rated_greedy(name: str) -> bool:
    return names_run(name) and _evaluation(_config_of(name)).greedy


def _config_of(name: str) -> Layer:
    return config_layer(split_name(name)[0].config)


def _evaluation(layer: Layer) -> EvalConfig:
    return build(EvalConfig, layer.section("eval"))
