"""Players from the names of agents, and from what a run stored of them."""

from collections.abc import Mapping
from typing import Any

from sparring.agents.weights import Arrays, PolicySpec, unnest
from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec
from sparring.evaluation.expert import SIMULATIONS
from sparring.players import RANDOM, BotPlayer, Player, SearchPlayer
from sparring.players.mixture import player_of
from sparring.runs import agent_names
from sparring.search.run import require_searchable


def network_name(name: str, spec: EnvSpec) -> str:
    """The name without its search, which must be possible in this game."""
    agent, simulations = agent_names.split_search(name)
    try:
        if simulations:
            require_searchable(spec)
    except UsageError as error:
        raise UsageError(f"{name} cannot play this game. {error}") from None
    return agent


def untrained(name: str) -> Player:
    """`random`, `mcts:N`, or a bot."""
    if simulations := agent_names.split_search(name)[1]:
        return SearchPlayer(None, simulations)
    return RANDOM if name == agent_names.RANDOM else BotPlayer(name)


def trained(name: str, policy_spec: PolicySpec, weights: Arrays, temperature: float) -> Player:
    """A level always samples its moves, because its own temperature is in its weights."""
    agent, simulations = agent_names.split_search(name)
    if agent_names.searches(name):
        return SearchPlayer.of(policy_spec, weights, simulations or SIMULATIONS, name=agent)
    is_level = agent_names.names_level(name)
    return player_of(policy_spec, weights, 1.0 if is_level else temperature)


def rivals_state(rivals: Mapping[str, Player]) -> tuple[dict[str, Arrays], dict[str, Any]]:
    """The parts of a checkpoint that hold `eval.against`, and its `rivals` entry."""
    parts, specs = {}, dict.fromkeys(rivals)
    for at, (name, rival) in enumerate(rivals.items()):
        if snapshot := rival.snapshot():
            policy_spec, parts[f"rival-{at}"] = snapshot
            specs[name] = policy_spec.model_dump(mode="json")
    return parts, specs


def stored_rivals(arrays: Arrays, meta: Any, temperature: float, network: str) -> dict[str, Player]:
    """`eval.against`, from a checkpoint's `evaluation`. A rival's own network is the run's."""
    return {
        name: trained(
            name,
            PolicySpec(**policy_spec).with_network(network),
            unnest(arrays, f"rival-{at}"),
            temperature,
        )
        if policy_spec
        else untrained(name)
        for at, (name, policy_spec) in enumerate(meta["rivals"].items())
    }
