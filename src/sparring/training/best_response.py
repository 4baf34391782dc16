"""Responses to a frozen agent, trained in a temporary folder."""

import tempfile
from pathlib import Path
from typing import Any

from sparring.agents.saved import describe
from sparring.agents.weights import PolicySpec
from sparring.config.reading import Layer, mapping_layer
from sparring.config.relocation import with_network_of
from sparring.core.errors import GameError
from sparring.players import NetworkPlayer, Player
from sparring.players.mixture import MixturePlayer
from sparring.runs.agent_names import read_agent
from sparring.runs.folder import RunFolder
from sparring.store.tensors import write_tensors
from sparring.training import launch
from sparring.training.interrupts import Interrupted
from sparring.training.monitoring.events import Observer
from sparring.training.opponents.turns import RESPONDING

_SETTINGS = {"league.frozen": True, "eval.every": 10**9}
_PPO = {"learner": RESPONDING | {"average": False}}
# The agent's own weights have explored already, and entropy would only blunt them.
_FROM_OWN_WEIGHTS = {"learner.entropy_weight": 0.02, "learner.uniform_pull": 0.01}
_MIXTURE = {"league.opponents": 32}  # drawn for each round, so that they follow its shares
_SAC = {"learner.kind": "sac"}  # PPO cannot train squashed actions


def train_response(
    env: Layer,
    name: str,
    target: Player,
    start: str | None,
    steps: int,
    seed: int,
    observer: Observer,
) -> Player:
    """`env` holds the game's keys. The response starts from the agent named `start`, if any."""
    with tempfile.TemporaryDirectory(prefix="sparring-response-") as scratch:
        settings: dict[str, Any] = {"steps": steps, "seed": seed, "init_from": start}
        if isinstance(target, NetworkPlayer):  # any other joins the league by its name
            name = _freeze(target, RunFolder(Path(scratch, "target")))
        if snapshot := target.snapshot():
            settings["network.kind"] = snapshot[0].network.kind
        if snapshot and _squashes(snapshot[0]):
            settings |= _SAC
        else:
            settings |= _PPO | (_FROM_OWN_WEIGHTS if start else {})
        settings |= _MIXTURE if isinstance(target, MixturePlayer) else {}
        settings["league.include"] = [name]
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
    network = target.policy_spec.network.model_copy(
        update={"squashed": _squashes(target.policy_spec)}
    )
    folder.create([])
    policy_spec = PolicySpec(spec=target.policy_spec.spec, network=network)
    write_tensors(folder.latest, "snapshot", target.tempered_weights, describe(policy_spec))
    return str(folder.path)


def _squashes(policy_spec: PolicySpec) -> bool:
    """The setting means nothing where every action is discrete."""
    return policy_spec.network.squashed and any(
        role.action.bounds for role in policy_spec.spec.roles
    )
