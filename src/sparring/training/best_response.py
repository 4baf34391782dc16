"""A best response to a frozen agent, trained from nothing in a temporary folder."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from sparring.agents.saved import describe
from sparring.agents.tempering import tempered
from sparring.agents.weights import PolicySpec
from sparring.config.reading import Layer, mapping_layer
from sparring.config.relocation import with_network_of
from sparring.core.errors import GameError
from sparring.players import NetworkPlayer, Player
from sparring.runs.agent_names import read_agent
from sparring.runs.folder import RunFolder
from sparring.store.tensors import write_tensors
from sparring.training import launch
from sparring.training.interrupts import Interrupted
from sparring.training.monitoring.events import Observer

_NEARLY_GREEDY = 1e-3  # a league's opponents sample their moves
_SETTINGS = {"league.frozen": True, "eval.every": 10**9}
# A fixed opponent leaves nothing to hedge against, so the entropy falls almost to nothing.
_PPO = {"learner.final_entropy_share": 0.02}
_SAC = {"learner.kind": "sac"}  # PPO cannot train squashed actions


def train_response(
    env: Layer, name: str, target: Player, steps: int, seed: int, observer: Observer
) -> Player:
    """`env` holds the game's keys. The response has the target's network, and fresh weights."""
    with tempfile.TemporaryDirectory(prefix="sparring-response-") as scratch:
        squashed = False
        settings: dict[str, Any] = {}
        if isinstance(target, NetworkPlayer):  # any other joins the league by its name
            name = _freeze(target, RunFolder(Path(scratch, "target")))
            squashed = _squashes(target.policy_spec)
            settings["network.kind"] = target.policy_spec.network.kind
        settings |= {"league.include": [name], "steps": steps, "seed": seed}
        settings |= _SAC if squashed else _PPO
        layers = [env, mapping_layer(_SETTINGS | settings, "the best response")]
        try:
            (run,) = launch.train(layers, None, Path(scratch, "response"), None, False, observer)
        # Both would end by offering to resume a folder that is about to go.
        except Interrupted as stop:
            raise SystemExit(stop.exit_code) from None
        except GameError as error:
            raise GameError(str(error).rsplit("\n", 1)[0]) from None
        response = with_network_of(RunFolder(run), read_agent(run))
    return NetworkPlayer.of(response.policy_spec, response.weights)


def _freeze(target: NetworkPlayer, folder: RunFolder) -> str:
    """A name for `league.include`. A copy stays the same while its own run trains on."""
    temperature = _NEARLY_GREEDY if target.deterministic else np.asarray(target.temperature).item()
    weights = tempered(target.policy_spec, target.weights, temperature)
    network = target.policy_spec.network.model_copy(
        update={"squashed": _squashes(target.policy_spec)}
    )
    folder.create([])
    policy_spec = PolicySpec(spec=target.policy_spec.spec, network=network)
    write_tensors(folder.latest, "snapshot", weights, describe(policy_spec))
    return str(folder.path)


def _squashes(policy_spec: PolicySpec) -> bool:
    """The setting means nothing where every action is discrete."""
    return policy_spec.network.squashed and any(
        role.action.bounds for role in policy_spec.spec.roles
    )
